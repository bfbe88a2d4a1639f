#include "analyze/commands/sql/load.h"

#include "common/printable.h"

struct loader {
	const struct load_request *request;
	const struct row_sink *sink;
	table_set tables;
	struct table_columns *columns; /* by table */
	struct table_run *runs;        /* by table; one that shares its report has none */
	atomic_bool has_failed;
	const struct trace *trace; /* the present one */
	struct loaded_span span;   /* its time, once it is read */
};

/* The output of one report. */
struct copier {
	struct loader *loader;
	const struct report *report;
	size_t table;             /* sql_table_count while the rows are not wanted */
	int sources[MAX_COLUMNS]; /* the report's column for each of the table's, or -1 */
	struct bytes texts[MAX_COLUMNS];

	int start_column, rank_column; /* of the report's, and of the table's; or -1 */
	bool is_loaded;                /* the period, from another snapshot */
	/* A recording's rows are joined by rank, so the ranks go on from period to period. */
	int64_t earlier_ranks, ranks;
};

static void *open_copier(const struct report *report, FILE *file)
{
	struct copier *self = xcalloc(1, sizeof(*self));

	(void)file;
	self->loader = report->options->output_context;
	self->report = report;
	return self;
}

static bool is_source(const struct copier *self, size_t index, const struct table *table)
{
	return (self->loader->tables >> index & 1) &&
	       strcmp(sql_tables[index].source, table->spec.name) == 0 &&
	       strcmp(sql_tables[index].pass->name, self->report->name) == 0;
}

/* A report leaves out some columns for some traces. */
static void begin_table(void *context, const struct table *table)
{
	struct copier *self = context;

	for (self->table = 0;
	     self->table < sql_table_count && !is_source(self, self->table, table);)
		self->table++;
	if (self->table == sql_table_count)
		return;

	const struct table_columns *columns = &self->loader->columns[self->table];

	for (size_t i = 0; i < columns->count; i++)
		self->sources[i] =
			columns_find(table->columns, table->column_count, columns->at[i].name);
	self->start_column = columns_find(table->columns, table->column_count, "start_ns");
	self->rank_column = columns_find(columns->at, columns->count, "rank");
	self->is_loaded =
		self->table && stretch_from(self->loader->sink->loaded, self->report->trace->series,
					    self->report->period_start_ns)
				       .is_loaded;
}

/* An interval counts in the period where it ends. The other snapshot lacks one begun earlier. */
static bool is_loaded(const struct copier *self, const struct cell *cells)
{
	int64_t start_ns = self->report->period_start_ns;

	return self->is_loaded &&
	       (sql_tables[self->table].view != VIEW_LOG || self->start_column < 0 ||
		cells[self->start_column].integer >= start_ns ||
		start_ns == self->report->trace->start_ns);
}

static const char *made_printable(const char *text, struct bytes *storage)
{
	const char *at = text;

	while ((unsigned char)(*at - ' ') <= '~' - ' ')
		at++;
	if (likely(!*at))
		return text;
	storage->size = 0;
	printable_append(storage, text);
	return bytes_text(storage);
}

static void copy_row(void *context, const struct cell *cells)
{
	struct copier *self = context;
	struct loader *loader = self->loader;
	struct cell row[MAX_COLUMNS];

	if (self->table == sql_table_count || atomic_load(&loader->has_failed) ||
	    is_loaded(self, cells))
		return;

	size_t count = loader->columns[self->table].count;

	row[0] = cell_integer(self->report->trace->identity);
	for (size_t i = 1; i < count; i++) {
		row[i] = self->sources[i] >= 0 ? cells[self->sources[i]] : cell_null();
		if (row[i].kind == CELL_TEXT)
			row[i].text = made_printable(row[i].text, &self->texts[i]);
	}
	if (self->rank_column >= 0 && row[self->rank_column].kind == CELL_INTEGER) {
		row[self->rank_column].integer += self->earlier_ranks;
		self->ranks = MAX(self->ranks, row[self->rank_column].integer);
	}
	if (!loader->sink->add(loader->sink->self, self->table, row, count))
		atomic_store(&loader->has_failed, true);
}

static void remark_on_trace(const struct loader *self, const struct trace *trace)
{
	struct report *result = self->request->report;

	for (size_t i = 0; i < sql_table_count; i++) {
		const struct replay_pass *pass = &self->runs[i].request;

		if (pass->pass && !pass_has_needs(pass->pass, pass->state, trace))
			report_remark(result, "The trace lacks the events for '%s'.",
				      sql_tables[i].name);
	}
}

static void end_report(void *context)
{
	struct copier *self = context;
	struct loader *loader = self->loader;
	struct report *result = loader->request->report;
	const struct trace *trace = self->report->trace;

	self->earlier_ranks = self->ranks;
	loader->span = (struct loaded_span){ trace->complete ? trace->series : 0, trace->start_ns,
					     trace->end_ns };
	if (!result)
		return;
	report_discard(result, self->report->quality.at[0].value);
	if (!result->remarks.count && strcmp(self->report->name, recordings_pass.name) == 0)
		remark_on_trace(loader, trace);
}

static void close_copier(void *context)
{
	struct copier *self = context;

	for (size_t i = 0; i < MAX_COLUMNS; i++)
		bytes_free(&self->texts[i]);
	free(self);
}

static const struct output copier_output = {
	.name = "rows",
	.open = open_copier,
	.table_begin = begin_table,
	.row = copy_row,
	.period_end = end_report,
	.close = close_copier,
};

static bool is_wanted(void *context, const struct trace *trace)
{
	struct loader *self = context;

	self->trace = trace;
	return self->sink->wants(self->sink->self, trace);
}

/* A period ends where the time that other snapshots gave begins or ends. */
static int64_t period_end(void *context, int64_t start_ns)
{
	const struct loader *self = context;
	int64_t end_ns = stretch_from(self->sink->loaded, self->trace->series, start_ns).end_ns;

	return end_ns < self->trace->end_ns ? end_ns : INT64_MAX;
}

static enum exit_status load_trace(struct loader *self, const char *path)
{
	struct table_run *runs = self->runs = xcalloc(sql_table_count, sizeof(*runs));
	struct replay_pass *passes = xcalloc(sql_table_count, sizeof(*passes));
	struct run_options options = *self->request->options;
	size_t count = 0;

	options.report = (struct report_options){ &copier_output, self, .limit = 0 };
	for (size_t i = 0; i < sql_table_count; i++) {
		if (!(self->tables >> i & 1) ||
		    (count && passes[count - 1].pass == sql_tables[i].pass))
			continue;
		table_run_init(&runs[i], &sql_tables[i], &options);
		passes[count++] = runs[i].request;
	}
	*(const char **)passes[0].state = self->request->architecture;

	enum exit_status status = replay(&(struct replay_request){
		path, passes, count, &self->has_failed, is_wanted, self, period_end });

	if (self->span.series)
		*vector_push(self->sink->loaded) = self->span;
	self->span.series = 0;
	for (size_t i = 0; i < sql_table_count; i++)
		if (runs[i].request.pass)
			table_run_free(&runs[i]);
	free(runs);
	free(passes);
	return atomic_load(&self->has_failed) ? STATUS_FAILED : status;
}

enum exit_status load_traces(const struct load_request *request, const struct row_sink *sink)
{
	struct loader self = { request, sink, request->tables | 1,
			       .columns = xcalloc(sql_table_count, sizeof(*self.columns)) };
	enum exit_status status = STATUS_OK;

	for (size_t i = 0; i < sql_table_count; i++)
		if (self.tables >> i & 1)
			self.columns[i] = columns_of(&sql_tables[i]);
	for (size_t i = 0; status == STATUS_OK && i < request->paths->count; i++)
		status = load_trace(&self, request->paths->at[i]);
	free(self.columns);
	return status;
}
