/*
 * The results of one pass on their way to an output: tables, counters and remarks.
 * Choosing tables, sorting, limits and --fail-if happen here, the same for every report.
 */
#pragma once

#include "analyze/report/condition.h"
#include "analyze/trace/trace.h"

struct report;

/*
 * A way to render reports. For each period it gets, for each table, table_begin(), the rows and
 * table_end(), and then period_end(). A streamed table comes while the trace is still being read.
 */
struct output {
	const char *name;
	bool for_people; /* has a default row limit, and the columns meant for people */
	bool is_text;    /* nests tables under their parents, and leaves out TABLE_NOT_IN_TEXT */
	bool draws;      /* wants the tables that charts are made from too */
	bool one_table;  /* gets the first table only, or the one that --table names */
	void *(*open)(const struct report *report, FILE *file);
	void (*table_begin)(void *self, const struct table *table);
	void (*row)(void *self, const struct cell *cells);
	void (*table_end)(void *self, const struct table *table); /* may be NULL */
	void (*period_end)(void *self);                           /* may be NULL */
	void (*close)(void *self);
};

struct report_options {
	const struct output *output; /* may be NULL for a pass that declares no tables */
	void *output_context;        /* for an output that hands tables to other code */
	const char *table, *sort;
	bool reverse;
	int64_t limit; /* -1 for the output's default */
	bool relative_times;
	bool wall_clock; /* adds the columns host and wall_time */
	bool periodic;
	bool live;              /* the trace is still growing, so rows should not wait */
	struct bytes selection; /* the options that chose what to report, as they were given */
	VECTOR(struct condition) fail_if;
};

struct counter {
	const char *name;
	int64_t value;
};

struct event_totals {
	int64_t events, lost;
	bool has_uncounted_loss;
};

/* Outputs read the first two groups. */
struct report {
	const char *name;
	const struct trace *trace;
	const struct report_options *options;
	bool states_totals;  /* its `lines` include report_totals() */
	bool has_told_share; /* of the time that has detail */
	bool is_brief;       /* its text keeps to the targets, and to one line on the trace */
	bool is_of_part;     /* its totals are the period's, and not the trace's */

	/* These start afresh in each period. */
	struct event_totals in_period;
	int64_t period_start_ns, period_end_ns;
	VECTOR(struct counter) quality; /* the first is discarded_intervals */
	const char *outcome;    /* "stalled", "clear" or "unknown"; NULL if it judges nothing */
	VECTOR(char *) lines;   /* for text output, before the tables */
	VECTOR(char *) remarks; /* for people and JSON, after the tables */

	void *output;
	VECTOR(struct table *) tables;
	struct table shown; /* the table being written, as the output sees it */
	int source[MAX_COLUMNS];
	struct table *open_table;
	struct fail_if *fail_if;
};

struct report *report_new(const char *name, const struct trace *trace,
			  const struct report_options *options, FILE *file);
void report_free(struct report *report);

/* Declare every table before the trace is read. The first is the main one. SPEC is copied. */
struct table *report_table(struct report *report, const struct table_spec *spec);
/* Reports an error if --table, --sort or --fail-if names something that no table has. */
bool report_check_options(struct report *report);

/*
 * False if a row with this key, and this value in the table's default order, would be left out. It
 * is then counted as omitted, and need not be made. A parent has all of its rows by now.
 */
bool table_wants(struct table *table, const void *key, int64_t value);
/* False if nothing will look at its rows. */
bool table_is_used(const struct table *table);
void table_add(struct table *table, const struct cell *cells);
/* For a row that only --limit 0 would show. --fail-if still tests it. */
void table_omit(struct table *table, const struct cell *cells);
/* KEY ties a row to the rows of a parent or child table. */
void table_add_keyed(struct table *table, const void *key, const struct cell *cells);

/* Adds to a counter in `quality`. NAME must outlive the report. */
void report_count(struct report *report, const char *name, int64_t amount);

static inline void report_discard(struct report *report, int64_t intervals)
{
	report->quality.at[0].value += intervals;
}

void report_line(struct report *report, const char *format, ...) PRINTF_LIKE(2);
void report_remark(struct report *report, const char *format, ...) PRINTF_LIKE(2);

/* One sentence on the length, the loss, and the intervals discarded. The caller frees it. */
char *report_totals(const struct report *report);

/* Writes the period out, and empties the tables for the next. */
void report_flush(struct report *report);
