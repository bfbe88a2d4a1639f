/* Every interval of every thread. They add up to what `cpu` reports. */
#include "analyze/commands/sql/schema.h"

struct states {
	struct run *run;
	struct table *table;
};

static const struct column columns[] = {
	{ "start_ns", COLUMN_TIME, SHOW_ALWAYS },
	{ "end_ns", COLUMN_TIME, SHOW_ALWAYS },
	{ "duration_ns", COLUMN_DURATION, SHOW_ALWAYS },
	{ "state", COLUMN_TEXT, SHOW_ALWAYS },
	{ "cpu", COLUMN_ID, SHOW_ALWAYS },
	TASK_COLUMNS,
	{ 0 },
};

static void take_interval(void *context, const struct interval *interval)
{
	const struct states *self = context;
	const struct run *run = self->run;
	int64_t start_ns = MAX(interval->start_ns, run->report->period_start_ns);
	int64_t end_ns = MIN(interval->end_ns, run->report->period_end_ns);
	struct cell cells[ARRAY_SIZE(columns)] = {
		cell_integer(start_ns),
		cell_integer(end_ns),
		cell_integer(end_ns - start_ns),
		cell_text(task_state_name(interval->damaged ? TASK_UNKNOWN : interval->state)),
		cell_known(interval->cpu),
	};

	if (end_ns <= start_ns || !filter_where(&run->filter, interval->task, interval->cpu) ||
	    !filter_duration(&run->filter, interval->end_ns - interval->start_ns))
		return;
	task_cells(interval->task, cells + 5);
	table_add(self->table, cells);
}

static void report(void *context)
{
	const struct run *run = ((struct states *)context)->run;

	model_visit_open(run->model, run->report->period_end_ns, take_interval, context);
}

static enum exit_status start(void *context, struct run *run)
{
	struct states *self = context;

	self->run = run;
	self->table = report_table(run->report, &(struct table_spec){ "states", .columns = columns,
								      .flags = TABLE_STREAMED });
	model_observe(run->model, &(struct observer){ self, .interval = take_interval });
	run_add_reporter(run, (struct reporter){ self, .report = report });
	return STATUS_OK;
}

const struct pass states_pass = {
	.name = "states",
	.needs = { NEED_SWITCHES },
	.size = sizeof(struct states),
	.start = start,
};
