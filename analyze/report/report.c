#include "analyze/report/report.h"

#include <time.h>

#include "analyze/report/fail_if.h"
#include "common/log.h"
#include "common/units.h"

enum {
	ROWS_IN_TEXT = 20,
	/* A page sorts and filters, so it gets what might fit. Its periods have to share. */
	ROWS_IN_PAGE = 30000,
	ROWS_IN_PERIOD_OF_PAGE = 100,
	/* Values of `source` for the columns that a report adds to any table. */
	SOURCE_PERIOD = -1,
	SOURCE_HOST = -2,
	SOURCE_WALL_TIME = -3,
};

struct report *report_new(const char *name, const struct trace *trace,
			  const struct report_options *options, FILE *file)
{
	struct report *report = xcalloc(1, sizeof(*report));

	report->name = name;
	report->trace = trace;
	report->options = options;
	report->fail_if = fail_if_new(options->fail_if.at, options->fail_if.count);
	report_count(report, "discarded_intervals", 0);
	if (options->output)
		report->output = options->output->open(report, file);
	return report;
}

static void forget_period(struct report *report)
{
	for (size_t i = 0; i < report->tables.count; i++)
		table_empty(report->tables.at[i]);
	for (size_t i = 0; i < report->quality.count; i++)
		report->quality.at[i].value = 0;
	report->in_period = (struct event_totals){ 0 };
	while (report->lines.count)
		free(report->lines.at[--report->lines.count]);
	while (report->remarks.count)
		free(report->remarks.at[--report->remarks.count]);
}

void report_free(struct report *report)
{
	if (report->options->output)
		report->options->output->close(report->output);
	forget_period(report);
	for (size_t i = 0; i < report->tables.count; i++) {
		free(report->tables.at[i]->rows.at);
		free(report->tables.at[i]);
	}
	fail_if_free(report->fail_if);
	free(report->tables.at);
	free(report->quality.at);
	free(report->lines.at);
	free(report->remarks.at);
	free(report);
}

static int find_column(const struct table *table, const char *name)
{
	return name ? columns_find(table->columns, table->column_count, name) : -1;
}

static size_t row_limit(const struct report_options *options)
{
	if (options->limit >= 0)
		return (size_t)options->limit;
	if (options->output->draws)
		return options->periodic ? ROWS_IN_PERIOD_OF_PAGE : ROWS_IN_PAGE;
	return options->output->for_people ? ROWS_IN_TEXT : 0;
}

struct table *report_table(struct report *report, const struct table_spec *spec)
{
	const struct report_options *options = report->options;
	struct table *table = xcalloc(1, sizeof(*table));
	bool sortable = !(spec->flags & TABLE_KEEP_ORDER);

	table->spec = *spec;
	table->spec.columns = table->columns;
	table->column_count = columns_append(table->columns, 0, spec->columns);
	table->report = report;
	table->sort_column = find_column(table, sortable ? options->sort : NULL);
	if (table->sort_column < 0)
		table->sort_column = find_column(table, spec->sort_by);
	table->reversed = sortable && options->reverse;
	table->streaming =
		(spec->flags & TABLE_STREAMED) && table->sort_column < 0 && !table->reversed;
	if (!(spec->flags & TABLE_UNLIMITED) && !spec->parent)
		table->limit = row_limit(options);
	*vector_push(&report->tables) = table;
	return table;
}

static bool is_named(const struct table *table)
{
	const char *wanted = table->report->options->table;

	return wanted && strcmp(wanted, table->spec.name) == 0;
}

static bool is_written(const struct table *table)
{
	const struct report *report = table->report;
	const struct output *output = report->options->output;

	if (report->options->table)
		return is_named(table);
	if (output->one_table)
		return table == report->tables.at[0];
	return !output->is_text || !(table->spec.parent || (table->spec.flags & TABLE_NOT_IN_TEXT));
}

static bool check_table_name(const struct report *report)
{
	struct bytes names = { 0 };
	bool found = !report->options->table;

	for (size_t i = 0; i < report->tables.count; i++) {
		found |= is_named(report->tables.at[i]);
		bytes_printf(&names, " %s", report->tables.at[i]->spec.name);
	}
	if (!found)
		log_error("--table: this view of '%s' has no table '%s'. It has:%s", report->name,
			  report->options->table, bytes_text(&names));
	bytes_free(&names);
	return found;
}

static bool check_sort_column(const struct report *report)
{
	const char *sort = report->options->sort;
	struct bytes names = { 0 };
	bool found = !sort;

	for (size_t i = 0; i < report->tables.count; i++) {
		const struct table *table = report->tables.at[i];
		bool listed = names.size > 0;

		if (table->spec.flags & TABLE_KEEP_ORDER)
			continue;
		found |= find_column(table, sort) >= 0;
		for (size_t column = 0; !listed && column < table->column_count; column++)
			if (table->columns[column].showing != SHOW_TO_PEOPLE_ONLY)
				bytes_printf(&names, " %s", table->columns[column].name);
	}
	if (!found && names.size)
		log_error("--sort: '%s' has no column '%s'. It has:%s", report->name, sort,
			  bytes_text(&names));
	else if (!found)
		log_error("--sort: this view of '%s' has a fixed order", report->name);
	bytes_free(&names);
	return found;
}

bool report_check_options(struct report *report)
{
	if (report->options->wall_clock && !report->trace->has_wall_clock)
		return fail("--wall-clock: %s does not say when it was made. Recordings, LTTng and "
			    "Perfetto do, and perf does with '-k mono'.",
			    report->trace->path);
	return check_table_name(report) && check_sort_column(report) &&
	       fail_if_bind(report->fail_if, report);
}

static void show_column(struct report *report, struct column column, int source)
{
	struct table *shown = &report->shown;

	if (shown->column_count < MAX_COLUMNS) {
		report->source[shown->column_count] = source;
		shown->columns[shown->column_count++] = column;
	}
}

static void open_table(struct report *report, struct table *table)
{
	const struct report_options *options = report->options;
	const struct output *output = options->output;

	report->shown = (struct table){ .spec = table->spec, .streaming = table->streaming };
	report->shown.spec.columns = report->shown.columns;
	if (options->periodic && output->one_table)
		show_column(report, (struct column){ "period_start_ns", COLUMN_TIME, SHOW_ALWAYS },
			    SOURCE_PERIOD);
	if (options->wall_clock) {
		show_column(report, (struct column){ "host", COLUMN_TEXT, SHOW_IF_WIDE },
			    SOURCE_HOST);
		show_column(report, (struct column){ "wall_time", COLUMN_TEXT, SHOW_ALWAYS },
			    SOURCE_WALL_TIME);
	}
	for (size_t i = 0; i < table->column_count; i++) {
		struct column column = table->columns[i];

		if (column.showing == SHOW_IN_DATA_ONLY && output->is_text && !is_named(table))
			continue;
		if (column.showing != SHOW_TO_PEOPLE_ONLY || output->is_text)
			show_column(report, column, (int)i);
	}
	report->open_table = table;
	output->table_begin(report->output, &report->shown);
}

/* The row's first time, or else the period's start, in UTC. */
static struct cell wall_time_cell(const struct report *report, const struct cell *cells,
				  char text[static 48])
{
	const struct table *table = report->open_table;
	int64_t time_ns = report->period_start_ns;
	struct tm parts;

	for (size_t i = table->column_count; i-- > 0;)
		if (table->columns[i].type == COLUMN_TIME && cells[i].kind == CELL_INTEGER)
			time_ns = cells[i].integer;
	time_ns += report->trace->wall_clock_offset_ns;

	time_t seconds = (time_t)(time_ns / NS_PER_S);
	size_t length = strftime(text, 32, "%FT%T", gmtime_r(&seconds, &parts));

	snprintf(text + length, 16, ".%09dZ", (int)(time_ns % NS_PER_S));
	return cell_text(text);
}

static void write_row(struct report *report, const struct cell *cells)
{
	struct cell shown[MAX_COLUMNS];
	char wall_time[48];

	for (size_t i = 0; i < report->shown.column_count; i++) {
		int source = report->source[i];

		shown[i] = source >= 0               ? cells[source]
			   : source == SOURCE_PERIOD ? cell_integer(report->period_start_ns)
			   : source == SOURCE_HOST   ? cell_text(report->trace->host)
						     : wall_time_cell(report, cells, wall_time);
		if (report->options->relative_times && shown[i].kind == CELL_INTEGER &&
		    report->shown.columns[i].type == COLUMN_TIME)
			shown[i].integer -= report->trace->start_ns;
	}
	report->options->output->row(report->output, shown);
}

void table_add_keyed(struct table *table, const void *key, const struct cell *cells)
{
	struct report *report = table->report;

	fail_if_check_row(report->fail_if, table, cells);
	table->added++;
	if (!table->streaming) {
		table_hold(table, key, cells);
	} else if (table->limit && table->added > table->limit) {
		table->omitted++;
	} else if (is_written(table)) {
		if (!report->open_table)
			open_table(report, table);
		write_row(report, cells);
	}
}

void table_omit(struct table *table, const struct cell *cells)
{
	fail_if_check_row(table->report->fail_if, table, cells);
	table->omitted++;
}

bool table_wants(struct table *table, const void *key, int64_t value)
{
	if (table->report->options->sort || fail_if_is_armed(table->report->fail_if))
		return true;

	bool wanted = table->streaming ? !table->limit || table->added < table->limit
				       : table_could_hold(table, key, value);

	table->omitted += !wanted;
	return wanted;
}

bool table_is_used(const struct table *table)
{
	return is_written(table) || fail_if_is_armed(table->report->fail_if);
}

void table_add(struct table *table, const struct cell *cells)
{
	table_add_keyed(table, NULL, cells);
}

/* Writes the rows of CHILD, from *NEXT on, that belong under the open table's row number RANK. */
static void write_children(struct report *report, const struct table *child, size_t rank,
			   size_t *next)
{
	const struct table *parent = report->open_table;

	for (; *next < child->rows.count && child->rows.at[*next]->parent_rank == rank; ++*next) {
		struct cell cells[MAX_COLUMNS];

		for (size_t i = 0; i < parent->column_count; i++) {
			int column = find_column(child, parent->columns[i].name);
			bool shown =
				column >= 0 && child->columns[column].showing != SHOW_IN_DATA_ONLY;

			cells[i] = shown ? child->rows.at[*next]->cells[column]
					 : (struct cell){ .kind = CELL_TEXT, .text = "" };
		}
		write_row(report, cells);
	}
}

static const struct table *nested_table(const struct report *report, const struct table *parent)
{
	for (size_t i = 0; report->options->output->is_text && i < report->tables.count; i++)
		if (report->tables.at[i]->spec.parent == parent)
			return report->tables.at[i];
	return NULL;
}

static void write_table(struct report *report, struct table *table)
{
	const struct output *output = report->options->output;
	const struct table *child = nested_table(report, table);
	size_t next_child = 0;

	if (output->for_people && !table->added && (table->spec.flags & TABLE_HIDE_IF_EMPTY))
		return;
	if (!report->open_table)
		open_table(report, table);
	for (size_t i = 0; i < table->rows.count; i++) {
		write_row(report, table->rows.at[i]->cells);
		if (child)
			write_children(report, child, i, &next_child);
	}
	report->shown.omitted = table->omitted;
	if (output->table_end)
		output->table_end(report->output, &report->shown);
	report->open_table = NULL;
}

void report_flush(struct report *report)
{
	struct table *streamed = report->open_table;

	if (streamed)
		write_table(report, streamed);
	for (size_t i = 0; i < report->tables.count; i++)
		table_arrange(report->tables.at[i]);
	for (size_t i = 0; i < report->tables.count; i++)
		if (report->tables.at[i] != streamed && is_written(report->tables.at[i]))
			write_table(report, report->tables.at[i]);
	if (report->options->output->period_end)
		report->options->output->period_end(report->output);
	fail_if_check_period(report->fail_if, report);
	forget_period(report);
}

void report_count(struct report *report, const char *name, int64_t amount)
{
	size_t i = 0;

	while (i < report->quality.count && strcmp(report->quality.at[i].name, name) != 0)
		i++;
	if (i == report->quality.count)
		*vector_push(&report->quality) = (struct counter){ name, 0 };
	report->quality.at[i].value += amount;
}

void report_line(struct report *report, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	*vector_push(&report->lines) = xvasprintf(format, args);
	va_end(args);
}

void report_remark(struct report *report, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	*vector_push(&report->remarks) = xvasprintf(format, args);
	va_end(args);
}

static char *describe_totals(const struct report *report, int64_t length_ns,
			     struct event_totals totals)
{
	const struct trace *trace = report->trace;
	struct bytes text = { 0 };

	if (!trace->time_unit)
		bytes_printf(&text, "%s, ", format_duration(length_ns).text);
	bytes_printf(&text, "%s, %s, ", format_counted(trace->cpu_count, "CPU").text,
		     format_counted(totals.events, "event").text);
	if (totals.has_uncounted_loss && !totals.lost)
		bytes_puts(&text, "an unknown number lost");
	else
		bytes_printf(&text, "%s%s lost", totals.has_uncounted_loss ? "at least " : "",
			     format_count(totals.lost).text);
	bytes_printf(&text, ", %s discarded%s",
		     format_counted(report->quality.at[0].value, "interval").text,
		     trace->complete ? "" : "; the trace is incomplete");
	return bytes_text(&text);
}

char *report_totals(const struct report *report)
{
	const struct trace *trace = report->trace;

	if (report->is_of_part)
		return describe_totals(report, report->period_end_ns - report->period_start_ns,
				       report->in_period);
	return describe_totals(report, trace->end_ns - trace->start_ns,
			       (struct event_totals){ trace->events, trace->lost_events,
						      trace->has_uncounted_loss });
}
