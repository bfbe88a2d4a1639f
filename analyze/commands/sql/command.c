/* `lrec analyze sql`: a query of any traces, or of a database that they were exported to. */
#include "analyze/commands/commands.h"

#include "analyze/commands/destination.h"
#include "analyze/commands/options.h"
#include "analyze/commands/sql/clickhouse.h"
#include "analyze/commands/sql/functions.h"
#include "analyze/commands/sql/query.h"
#include "common/log.h"
#include "common/units.h"

#define USAGE                                                                                      \
	"Usage: lrec analyze sql [OPTIONS] [QUERY [INPUT...]]\n"                                   \
	"Answers a query in SQLite's dialect. Without one, it lists the tables. INPUT may\n"       \
	"be a database from 'export'. There are two more functions: percentile(VALUE, 99)\n"       \
	"and overlap(START, END, START, END).\n"

#define EXAMPLES                                                                                   \
	"  lrec analyze sql 'SELECT cause, sum(total_ns) FROM stalls GROUP BY cause'\n"            \
	"  lrec analyze sql 'SELECT percentile(duration_ns, 99) AS p99_ns FROM wakeups'\n"

struct sql_options {
	struct run_options run;
	const char *architecture, *cluster;
	bool prints_clickhouse, upgrades;
};

static const char *opt_name(void *field, const char *text)
{
	*(const char **)field = text;
	return *text && !text[strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789_-.{}"
					   "ABCDEFGHIJKLMNOPQRSTUVWXYZ")]
		       ? NULL
		       : "a name of letters, digits and _ - . { }";
}

static const struct opt opts[] = {
	{ "arch", 0, "NAME", opt_text, offsetof(struct sql_options, architecture),
	  "of a trace that only numbers its system calls" },
	{ "clickhouse-schema", 0, NULL, opt_flag, offsetof(struct sql_options, prints_clickhouse),
	  "print the tables for ClickHouse" },
	{ "cluster", 0, "NAME", opt_name, offsetof(struct sql_options, cluster),
	  "and distribute them over this cluster" },
	{ "upgrade", 0, NULL, opt_flag, offsetof(struct sql_options, upgrades),
	  "and add to the columns listed on standard input" },
	{ 0 },
};

static enum exit_status list_tables(struct report *report)
{
	static const struct column listed[] = {
		{ "name", COLUMN_TEXT, SHOW_ALWAYS },
		{ "about", COLUMN_TEXT, SHOW_ALWAYS },
		{ "columns", COLUMN_TEXT, SHOW_ALWAYS },
		{ 0 },
	};
	struct table *table =
		report_table(report, &(struct table_spec){ "tables", .columns = listed,
							   .flags = TABLE_NOT_IN_TEXT });

	if (!report_check_options(report))
		return STATUS_USAGE;
	for (const struct sql_table *each = sql_tables; each < sql_tables + sql_table_count;
	     each++) {
		struct table_columns columns = columns_of(each);
		struct bytes names = { 0 };

		for (size_t i = 0; i < columns.count; i++)
			bytes_printf(&names, "%s%s", i ? " " : "", columns.at[i].name);
		table_add(table, (struct cell[]){ cell_text(each->name), cell_text(each->about),
						  cell_text(bytes_text(&names)) });
		report_line(report, "%s: %s", each->name, each->about);
		report_line(report, "    %s", bytes_text(&names));
		bytes_free(&names);
	}
	report->states_totals = true;
	report_flush(report);
	return STATUS_OK;
}

/* The report's closing line is of all the traces together, as if one followed the other. */
static void add_up_recordings(sqlite3 *database, struct trace *all)
{
	sqlite3_stmt *sums;

	sqlite3_prepare_v2(
		database,
		"SELECT min(start_ns), total(end_ns - start_ns), max(cpus), total(events), "
		"total(lost_events), min(complete) FROM recordings",
		-1, &sums, NULL);
	if (sqlite3_step(sums) == SQLITE_ROW) {
		all->start_ns = MAX(sqlite3_column_int64(sums, 0), 0);
		all->end_ns = saturating_add(all->start_ns, MAX(sqlite3_column_int64(sums, 1), 0));
		all->cpu_count = sqlite3_column_int(sums, 2);
		all->events = sqlite3_column_int64(sums, 3);
		all->lost_events = sqlite3_column_int64(sums, 4);
		all->complete = sqlite3_column_int(sums, 5);
	}
	sqlite3_finalize(sums);
}

/* Of all recordings. 0 in a database of 1.1.0, which lacks these columns. */
static int64_t largest(sqlite3 *database, const char *column)
{
	char *query = xasprintf("SELECT max(%s) FROM recordings", column);
	sqlite3_stmt *statement = NULL;
	int64_t found = 0;

	if (sqlite3_prepare_v2(database, query, -1, &statement, NULL) == SQLITE_OK &&
	    sqlite3_step(statement) == SQLITE_ROW)
		found = sqlite3_column_int64(statement, 0);
	sqlite3_finalize(statement);
	free(query);
	return found;
}

static void remark_on_light(sqlite3 *database, table_set tables, struct report *report)
{
	static const char *const thinned[][2] = { { "calls", "calls_from_ns" },
						  { "irqs", "irqs_from_ns" } };

	for (size_t i = 0; i < ARRAY_SIZE(thinned); i++) {
		int64_t from_ns = largest(database, thinned[i][1]);

		if ((tables & tables_named_in(thinned[i][0])) && from_ns > 0)
			report_remark(
				report,
				"Of a light recording, '%s' has only those from %s, but for a few.",
				thinned[i][0], format_duration(from_ns).text);
	}
	if ((tables & ~tables_named_in("recordings requests stalls segments stacks")) &&
	    largest(database, "shed_ns") > 0)
		report_remark(report,
			      "A light recording has shed detail, so rows other than requests may "
			      "be from only a part of the time. See recordings.shed_ns.");
}

/* The query is checked before any trace is read. */
static enum exit_status answer(const char *query, const struct load_request *request,
			       struct trace *all)
{
	bool is_stored = is_database(request->paths->at[0]);

	if (is_stored && request->paths->count > 1) {
		log_error("a database is queried alone. Add the traces to it: lrec analyze export "
			  "-o %s",
			  request->paths->at[0]);
		return STATUS_USAGE;
	}

	if (is_stored && request->options->report.selection.size) {
		log_error("filters apply while a trace is read. For a database, use WHERE.");
		return STATUS_USAGE;
	}

	/* Opening it to write lets SQLite undo a load that was killed. */
	sqlite3 *database =
		database_open(is_stored ? request->paths->at[0] : "", SQLITE_OPEN_READWRITE);

	if (!database || (!is_stored && !database_add_schema(database, request->tables | 1))) {
		sqlite3_close(database);
		return STATUS_FAILED;
	}
	add_sql_functions(database);

	sqlite3_stmt *statement = query_prepare(database, query);
	enum exit_status status = !statement  ? STATUS_USAGE
				  : is_stored ? STATUS_OK
					      : database_load(database, request);

	if (status == STATUS_OK) {
		add_up_recordings(database, all);
		remark_on_light(database, request->tables, request->report);
		status = query_report(statement, request->report);
	}
	sqlite3_finalize(statement);
	sqlite3_close(database);
	return status;
}

static enum exit_status run(const struct sql_options *options, const char *query,
			    const text_list *paths, FILE *file)
{
	struct trace all;

	if (options->prints_clickhouse || options->cluster || options->upgrades)
		return clickhouse_print_schema(options->cluster, options->upgrades ? stdin : NULL,
					       file)
			       ? STATUS_OK
			       : STATUS_FAILED;
	trace_init(&all, paths->at[0]);
	all.format = "sql";

	struct report *report = report_new("sql", &all, &options->run.report, file);
	enum exit_status status =
		query ? answer(query,
			       &(struct load_request){ paths, tables_named_in(query), &options->run,
						       options->architecture, .report = report },
			       &all)
		      : list_tables(report);

	report_free(report);
	trace_free(&all);
	return status;
}

static bool check_options(struct run_options *options)
{
	if (options->interval_ns || options->follow || options->report.wall_clock)
		return fail("'sql' takes no --interval, --follow or --wall-clock. Group by "
			    "start_ns, or add "
			    "wall_offset_ns from 'recordings'.");
	return run_options_check(options);
}

enum exit_status sql_command(int argc, char **argv)
{
	struct sql_options options = { .architecture = NULL };
	const struct opt_group groups[] = {
		{ "Options", opts, &options },
		{ "Filters", filter_opts, &options.run },
		{ "Output", output_opts, &options.run },
		{ "Files", file_opts, &options.run },
	};
	struct destination destination;
	int operand;

	run_options_init(&options.run);

	enum opts_result result = opts_parse(
		&(struct command_line){ "lrec analyze sql", USAGE, EXAMPLES, groups,
					ARRAY_SIZE(groups), .echo = &options.run.report.selection,
					.echoed_groups = 2 },
		argc, argv, &operand);
	enum exit_status status = result == OPTS_DONE ? STATUS_OK : STATUS_USAGE;

	if (result == OPTS_PARSED && check_options(&options.run)) {
		text_list paths = input_paths(argv + MIN(operand + 1, argc));

		status = destination_open_beside(&destination, options.run.output_path, &paths)
				 ? destination_close(&destination, run(&options, argv[operand],
								       &paths, destination.file))
				 : STATUS_FAILED;
		free(paths.at);
	}
	run_options_free(&options.run);
	return status;
}
