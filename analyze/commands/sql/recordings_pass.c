/* One row that says which trace this is. */
#include "analyze/commands/sql/schema.h"

static const struct column columns[] = {
	{ "path", COLUMN_TEXT, SHOW_ALWAYS },
	{ "format", COLUMN_TEXT, SHOW_ALWAYS },
	{ "host", COLUMN_TEXT, SHOW_ALWAYS },
	{ "kernel", COLUMN_TEXT, SHOW_ALWAYS },
	{ "cpus", COLUMN_COUNT, SHOW_ALWAYS },
	{ "events", COLUMN_COUNT, SHOW_ALWAYS },
	{ "lost_events", COLUMN_COUNT, SHOW_ALWAYS },
	{ "complete", COLUMN_BOOL, SHOW_ALWAYS },
	{ "start_ns", COLUMN_TIME, SHOW_ALWAYS },
	{ "end_ns", COLUMN_TIME, SHOW_ALWAYS },
	{ "wall_offset_ns", COLUMN_TIME, SHOW_ALWAYS },
	{ "series_id", COLUMN_ID, SHOW_ALWAYS },
	{ "calls_from_ns", COLUMN_DURATION, SHOW_ALWAYS },
	{ "irqs_from_ns", COLUMN_DURATION, SHOW_ALWAYS },
	{ "shed_ns", COLUMN_DURATION, SHOW_ALWAYS },
	{ 0 },
};

static void report(void *context)
{
	const struct run *run = context;
	struct table *table = run->report->tables.at[0];
	const struct trace *trace = run->trace;

	if (!run->is_last)
		return;
	table_add(table, (struct cell[]){
				 cell_text(trace->path),
				 cell_text(trace->format),
				 cell_text(trace->host),
				 cell_text(trace->kernel),
				 cell_integer(trace->cpu_count),
				 cell_integer(trace->events),
				 cell_integer(trace->lost_events),
				 cell_integer(trace->complete),
				 cell_integer(trace->start_ns),
				 cell_integer(trace->end_ns),
				 trace->has_wall_clock ? cell_integer(trace->wall_clock_offset_ns)
						       : cell_null(),
				 trace->series ? cell_integer(trace->series) : cell_null(),
				 cell_integer(trace->slow.call_ns),
				 cell_integer(trace->slow.irq_ns),
				 cell_integer(model_shed_ns(run->model, trace->end_ns)),
			 });
}

/* Its state is the architecture that was given, or NULL. It starts before the other passes. */
static enum exit_status start(void *context, struct run *run)
{
	const char *architecture = *(const char **)context;

	if (architecture)
		run->trace->architecture = trace_string(run->trace, architecture);
	report_table(run->report, &(struct table_spec){ "recordings", .columns = columns });
	run_add_reporter(run, (struct reporter){ run, .report = report });
	return STATUS_OK;
}

const struct pass recordings_pass = {
	.name = "recordings",
	.size = sizeof(const char *),
	.start = start,
};
