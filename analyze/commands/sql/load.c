#include "analyze/commands/sql/load.h"

#include "common/printable.h"

struct loader {
	const struct load_request *request;
	const struct row_sink *sink;
	table_set tables;
	struct table_columns *columns; /* by table */
	struct table_run *runs;        /* by table; one that shares its report has none */
	atomic_bool has_failed;
};

/* The output of one report. */
struct copier {
	struct loader *loader;
	const struct report *report;
	size_t table;             /* sql_table_count while the rows are not wanted */
	int sources[MAX_COLUMNS]; /* the report's column for each of the table's, or -1 */
	struct bytes texts[MAX_COLUMNS];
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

	if (self->table == sql_table_count || atomic_load(&loader->has_failed))
		return;

	size_t count = loader->columns[self->table].count;

	row[0] = cell_integer(self->report->trace->identity);
	for (size_t i = 1; i < count; i++) {
		row[i] = self->sources[i] >= 0 ? cells[self->sources[i]] : cell_null();
		if (row[i].kind == CELL_TEXT)
			row[i].text = made_printable(row[i].text, &self->texts[i]);
	}
	if (!loader->sink->add(loader->sink->self, self->table, row, count))
		atomic_store(&loader->has_failed, true);
}

static void remark_on_trace(const struct loader *self, const struct trace *trace)
{
	struct report *result = self->request->report;

	if (trace->slow.irq_ns)
		report_remark(
			result,
			"Of a light recording, calls, requests and irqs have only the slow ones.");
	for (size_t i = 0; i < sql_table_count; i++) {
		const struct replay_pass *pass = &self->runs[i].request;

		if (pass->pass && !pass_has_needs(pass->pass, pass->state, trace))
			report_remark(result, "The trace lacks the events for '%s'.",
				      sql_tables[i].name);
	}
}

static void end_report(void *context)
{
	const struct copier *self = context;
	struct report *result = self->loader->request->report;

	if (!result)
		return;
	report_discard(result, self->report->quality.at[0].value);
	if (!result->remarks.count && strcmp(self->report->name, recordings_pass.name) == 0)
		remark_on_trace(self->loader, self->report->trace);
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
		path, passes, count, &self->has_failed, self->sink->wants, self->sink->self });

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
