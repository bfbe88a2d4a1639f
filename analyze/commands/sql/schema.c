#include "analyze/commands/sql/schema.h"

#include <ctype.h>

#include "analyze/commands/options.h"
#include "analyze/passes/passes.h"
#include "analyze/passes/requests.h"
#include "analyze/passes/sleep.h"

/* Tables of one report are next to each other. */
const struct sql_table sql_tables[] = {
	{ "recordings", "each input", &recordings_pass, "recordings", VIEW_STATS },
	{ "stalls", "groups of like stalls, with their verdicts", &explain_pass, "stalls",
	  VIEW_STATS },
	{ "segments", "the critical path of each group's worst", &explain_pass, "segments",
	  VIEW_STATS },
	{ "stacks", "its code", &explain_pass, "stacks", VIEW_STATS },
	{ "breakdown", "where the time of a command or of requests went", &breakdown_pass,
	  "breakdown", VIEW_STATS },
	{ "threads", "each thread's time by state", &cpu_pass, "threads", VIEW_STATS },
	{ "cpus", "how busy each CPU was", &cpu_pass, "cpus", VIEW_STATS },
	{ "states", "every interval of every thread", &states_pass, "states", VIEW_LOG },
	{ "wakeups", "waits for a CPU after a wakeup", &wakeup_pass, "waits", VIEW_LOG },
	{ "timers", "from a timer's expiry to its thread running", &timer_pass, "timers",
	  VIEW_LOG },
	{ "sleeps", "sleeps and blocks, of any length", &sleep_pass, "sleeps", VIEW_LOG },
	{ "calls", "system calls", &syscalls_pass, "calls", VIEW_LOG },
	{ "requests", "requests that were served or made", &requests_pass, "requests", VIEW_LOG },
	{ "block_requests", "disk requests", &block_pass, "requests", VIEW_LOG },
	{ "irqs", "interrupts and softirqs", &irq_pass, "interrupts", VIEW_LOG },
	{ "spans", "markers and --span functions", &pairs_pass, "instances", VIEW_LOG },
	{ "processes", "each process, with its parent and its time", &processes_pass, "processes",
	  VIEW_LOG },
	{ "samples", "samples of running code", &samples_pass, "samples", VIEW_LOG },
};
const size_t sql_table_count = ARRAY_SIZE(sql_tables);

void table_run_init(struct table_run *run, const struct sql_table *table,
		    const struct run_options *options)
{
	run->options = *options;
	run->options.view = table->view;
	run->request = (struct replay_pass){ table->pass, pass_state_new(table->pass),
					     &run->options, stdout, .optional = true };
	if (table->pass == &sleep_pass)
		sleep_set_max_interruptible(run->request.state, INT64_MAX);
	if (table->pass == &requests_pass)
		requests_list_counted(run->request.state);
}

void table_run_free(struct table_run *run)
{
	pass_state_free(run->request.pass, run->request.state);
}

struct column_search {
	const char *source;
	struct table_columns found;
};

static void take_columns(void *context, const struct table *table)
{
	struct column_search *search = context;

	for (size_t i = 0; strcmp(table->spec.name, search->source) == 0 && i < table->column_count;
	     i++)
		if (table->columns[i].showing != SHOW_TO_PEOPLE_ONLY)
			search->found.at[search->found.count++] = table->columns[i];
}

struct table_columns columns_of(const struct sql_table *table)
{
	struct column_search search = { table->source,
					{ { { ID_COLUMN, COLUMN_ID, SHOW_ALWAYS } }, 1 } };
	struct run_options options;
	struct table_run run;

	run_options_init(&options);
	table_run_init(&run, table, &options);
	replay_visit_tables(&run.request, take_columns, &search);
	table_run_free(&run);
	return search.found;
}

const char *sql_type_of(const struct column *column)
{
	return column->type == COLUMN_TEXT    ? "TEXT"
	       : column->type == COLUMN_SHARE ? "REAL"
					      : "INTEGER";
}

static table_set table_named(const char *name, size_t length)
{
	for (size_t i = 0; i < sql_table_count; i++)
		if (strlen(sql_tables[i].name) == length &&
		    strncasecmp(sql_tables[i].name, name, length) == 0)
			return (table_set)1 << i;
	return 0;
}

const char *opt_tables(void *field, const char *text)
{
	for (size_t length;; text += length + 1) {
		table_set table = table_named(text, length = strcspn(text, ","));

		*(table_set *)field |= table;
		if (!table || !text[length])
			return table ? NULL : "a list of the tables that 'lrec analyze sql' shows";
	}
}

/* SQLite's authorizer would miss a table that a join only names in its USING. */
table_set tables_named_in(const char *query)
{
	table_set named = 0;

	for (size_t length; *query; query += MAX(length, 1)) {
		for (length = 0; isalnum((unsigned char)query[length]) || query[length] == '_';)
			length++;
		named |= table_named(query, length);
	}
	return named;
}
