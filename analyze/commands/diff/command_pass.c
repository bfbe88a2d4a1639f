#include "analyze/commands/diff/command_pass.h"

static void report(void *context)
{
	const struct compared_command *self = context;
	const struct command_result *command = whole_command_finish(self->run, self->command);

	if (!command || command->is_server)
		return;

	const struct breakdown *breakdown = &command->path.breakdown;
	struct trace_facts *facts = &self->comparison->traces[self->side];

	facts->command_ns = breakdown->total_ns;
	facts->command_was_cut_off = command->end != COMMAND_EXITED;
	for (const struct breakdown_row *row = breakdown->rows.at;
	     row < vector_end(&breakdown->rows); row++) {
		struct subject *subject = comparison_subject(self->comparison, row->program.text);
		const char *cause = trace_string(&self->comparison->both, row->cause->name);

		amount_add(&subject_cause(subject, cause)->on_path[self->side], row->count,
			   row->duration_ns);
	}
}

static enum exit_status start(void *context, struct run *run)
{
	struct compared_command *self = context;

	self->run = run;
	self->command = whole_command_follow(run, stall_report_start(run, &self->stalls));
	run_add_reporter(run, (struct reporter){ self, .report = report });
	return STATUS_OK;
}

const struct pass compared_command_pass = {
	.name = "diff",
	.needs = { NEED_SWITCHES },
	.size = sizeof(struct compared_command),
	.start = start,
};
