/* A row for each sample of running code. */
#include "analyze/commands/sql/schema.h"
#include "analyze/views/selected_samples.h"

struct samples_report {
	struct run *run;
	struct table *table;
	struct code_log *code_log; /* may be NULL */
};

static const struct column columns[] = {
	{ "time_ns", COLUMN_TIME, SHOW_ALWAYS },
	{ "period_ns", COLUMN_DURATION, SHOW_ALWAYS },
	{ "cpu", COLUMN_ID, SHOW_ALWAYS },
	{ "function", COLUMN_TEXT, SHOW_ALWAYS },
	{ "file", COLUMN_TEXT, SHOW_ALWAYS },
	{ "line", COLUMN_ID, SHOW_ALWAYS },
	{ "module", COLUMN_TEXT, SHOW_ALWAYS },
	{ "in_kernel", COLUMN_BOOL, SHOW_ALWAYS },
	{ "stack", COLUMN_TEXT, SHOW_ALWAYS },
	TASK_COLUMNS,
	{ 0 },
};

/* The program's own innermost, which has the time of the libraries below it; or else any. */
static struct place main_place(const place_list *places)
{
	for (const struct place *at = places->at; at < vector_end(places); at++)
		if (at->is_own)
			return *at;
	return places->count ? places->at[0] : (struct place){ 0 };
}

static void take_sample(void *context, struct code_stack *sample)
{
	const struct samples_report *self = context;
	const struct task *task = selected_sample(self->run, sample);

	if (!task)
		return;

	place_list places =
		places_of(code_log_debug_info(self->code_log), sample->frames, sample->depth);
	struct place place = main_place(&places);
	struct bytes stack = { 0 };

	fold_places(&places, false, &stack);

	struct cell cells[ARRAY_SIZE(columns)] = {
		cell_integer(sample->end_ns),
		cell_integer(self->run->trace->code.sample_period_ns),
		cell_known(sample->cpu),
		cell_text(place.function),
		cell_text(place.file),
		cell_known(place.line ? place.line : -1),
		cell_text(place.frame ? place_module(&place) : NULL),
		cell_integer(sample->kernel_depth > 0),
		cell_text(bytes_text(&stack)),
	};

	task_cells(task, cells + 9);
	table_add(self->table, cells);
	bytes_free(&stack);
	free(places.at);
}

static void report(void *context)
{
	const struct samples_report *self = context;

	if (self->run->is_last)
		code_log_flush(self->code_log);
}

static enum exit_status start(void *context, struct run *run)
{
	struct samples_report *self = context;

	self->run = run;
	self->table = report_table(run->report, &(struct table_spec){ "samples", .columns = columns,
								      .flags = TABLE_STREAMED });
	self->code_log = model_code_log(run->model);
	if (self->code_log) {
		code_log_listen(self->code_log, take_sample, self);
		run_add_reporter(run, (struct reporter){ self, .report = report });
	}
	return STATUS_OK;
}

const struct pass samples_pass = {
	.name = "samples",
	.needs = { NEED_SWITCHES },
	.size = sizeof(struct samples_report),
	.start = start,
};
