#include "analyze/commands/diff/collector.h"

#include "analyze/report/cell_text.h"
#include "analyze/stalls/select/groups.h"

static void *open_collector(const struct report *report, FILE *file)
{
	struct collector *self = report->options->output_context;

	(void)file;
	self->report = report;
	return self;
}

static int find(const struct table *table, const char *name)
{
	return columns_find(table->columns, table->column_count, name);
}

static void table_begin(void *context, const struct table *table)
{
	struct collector *self = context;
	/* Ids differ between traces, and the percentiles of several rows cannot be combined. */
	bool wanted = self->takes_statistics ? find(table, "p99") >= 0 && find(table, "tid") < 0 &&
						       find(table, "pid") < 0
					     : strcmp(table->spec.name, "stalls") == 0;

	self->table = wanted ? table : NULL;
	self->tables_taken += wanted;
}

static struct cell cell_named(const struct collector *self, const struct cell *cells,
			      const char *name)
{
	int column = find(self->table, name);

	return column < 0 ? cell_null() : cells[column];
}

static void take_stalls(struct collector *self, const struct cell *cells)
{
	struct cell comm = cell_named(self, cells, "comm");
	struct subject *subject =
		comparison_subject(self->comparison, comm.kind == CELL_TEXT ? comm.text : "");
	const char *cause =
		trace_string(&self->comparison->both, cell_named(self, cells, "cause").text);

	self->stall_groups++;
	subject->in[self->side].present = true;
	amount_add(&subject_cause(subject, cause)->stalls[self->side],
		   cell_named(self, cells, "occurrences").integer,
		   cell_named(self, cells, "total").integer);
}

/* A row is named by what stands before its statistics. */
static struct subject *subject_of_row(struct collector *self, const struct cell *cells)
{
	struct bytes name = { 0 };

	if (self->tables_taken > 1)
		bytes_printf(&name, "%s:", self->table->spec.name);
	for (int i = 0; i < find(self->table, "count"); i++) {
		const struct column *column = &self->table->columns[i];

		if (cells[i].kind == CELL_NULL ||
		    (column->type != COLUMN_TEXT && column->type != COLUMN_ID))
			continue;
		bytes_puts(&name, name.size ? " " : "");
		if (column->type == COLUMN_ID)
			bytes_printf(&name, "%s ", column->name);
		cell_for_programs(column, &cells[i], &name);
	}

	struct subject *subject =
		comparison_subject(self->comparison, name.size ? bytes_text(&name) : "all");

	bytes_free(&name);
	return subject;
}

static void take_statistics(struct collector *self, const struct cell *cells)
{
	static const char *const names[PERCENTILES] = { "p50", "p99", "p999", "max" };
	struct subject *subject = subject_of_row(self, cells);

	subject->in[self->side].present = true;
	subject->in[self->side].latencies = cell_named(self, cells, "count").integer;
	for (size_t i = 0; i < PERCENTILES; i++)
		subject->in[self->side].percentile_ns[i] =
			cell_named(self, cells, names[i]).integer;
}

static void take_row(void *context, const struct cell *cells)
{
	struct collector *self = context;

	if (self->table)
		(self->takes_statistics ? take_statistics : take_stalls)(self, cells);
}

static void period_end(void *context)
{
	struct collector *self = context;
	const struct report *report = self->report;
	const struct trace *trace = report->trace;
	struct trace *both = &self->comparison->both;
	struct trace_facts *facts = &self->comparison->traces[self->side];
	char *totals = report_totals(report);

	facts->format = trace_string(both, trace->format);
	facts->time_unit = trace->time_unit ? trace_string(both, trace->time_unit) : NULL;
	facts->totals = trace_string(both, totals);
	facts->length_ns = report->period_end_ns - report->period_start_ns;
	facts->events = trace->events;
	facts->lost_events = trace->lost_events;
	facts->discarded = report->quality.at[0].value;
	for (size_t i = 0; i < report->remarks.count; i++)
		*vector_push(&facts->remarks) = trace_string(both, report->remarks.at[i]);
	if (self->stall_groups >= MAX_GROUPS)
		*vector_push(&facts->remarks) =
			"There were too many kinds of stall to keep, so the least are missing. A "
			"filter narrows the search.";
	free(totals);

	both->time_unit = facts->time_unit;
	both->cpu_count = MAX(both->cpu_count, trace->cpu_count);
	both->events = saturating_add(both->events, trace->events);
	both->lost_events = saturating_add(both->lost_events, trace->lost_events);
	both->has_uncounted_loss |= trace->has_uncounted_loss;
	both->complete &= trace->complete;
}

static void close_collector(void *context)
{
	((struct collector *)context)->report = NULL;
}

const struct output collector_output = {
	.name = "collector",
	.open = open_collector,
	.table_begin = table_begin,
	.row = take_row,
	.period_end = period_end,
	.close = close_collector,
};
