/* Where the time of a command, or of a server's requests, went along the critical path. */
#include "analyze/stalls/report/breakdown.h"
#include "analyze/replay/pass.h"
#include "analyze/stalls/report/command_report.h"

struct breakdown_pass {
	const char *architecture;
	struct run *run;
	struct attribution *attribution;
	struct command_report *command;
	struct table *table;
};

static void report(void *context)
{
	struct breakdown_pass *self = context;

	if (!command_report_lead(self->command, self->table))
		report_line(self->run->report, "This is not the whole recording of a command. To "
					       "make one: lrec why -- COMMAND");
}

static enum exit_status start(void *context, struct run *run)
{
	struct breakdown_pass *self = context;

	if (self->architecture)
		run->trace->architecture = trace_string(run->trace, self->architecture);
	self->run = run;
	self->table = breakdown_table_declare(run->report);
	self->attribution = attribution_new(walker_new(run->model));
	self->command = command_report_start(run, self->attribution);
	run_add_reporter(run, (struct reporter){ .self = self, .report = report });
	return STATUS_OK;
}

static void free_pass(void *context)
{
	attribution_free(((struct breakdown_pass *)context)->attribution);
}

static const struct opt opts[] = {
	ARCH_OPTION(offsetof(struct breakdown_pass, architecture)),
	{ 0 },
};

const struct pass breakdown_pass = {
	.name = "breakdown",
	.summary = "where the time of a command or of requests went",
	.examples = "  lrec analyze breakdown\n"
		    "  lrec analyze breakdown --table breakdown\n",
	.needs = { NEED_SWITCHES },
	.size = sizeof(struct breakdown_pass),
	.opts = opts,
	.start = start,
	.free = free_pass,
};
