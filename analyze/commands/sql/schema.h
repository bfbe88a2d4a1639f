/* The tables of a database. Each is a table of some report, which alone defines its columns. */
#pragma once

#include "analyze/replay/replay.h"

#define ID_COLUMN "recording_id"

struct sql_table {
	const char *name, *about;
	const struct pass *pass;
	const char *source; /* its name in the report */
	enum view view;
};

/* The first is `recordings`. A set of them has a bit for each. */
extern const struct sql_table sql_tables[];
extern const size_t sql_table_count;
typedef uint32_t table_set;
#define ALL_TABLES (((table_set)1 << sql_table_count) - 1)

extern const struct pass recordings_pass, states_pass, processes_pass, samples_pass;

/* What a table's report runs with. It must not be moved. */
struct table_run {
	struct run_options options;
	struct replay_pass request;
};

/* OPTIONS has the filters, and the output. */
void table_run_init(struct table_run *run, const struct sql_table *table,
		    const struct run_options *options);
void table_run_free(struct table_run *run);

struct table_columns {
	struct column at[MAX_COLUMNS]; /* the first is ID_COLUMN */
	size_t count;
};

struct table_columns columns_of(const struct sql_table *table);
/* "INTEGER", "REAL" or "TEXT". */
const char *sql_type_of(const struct column *column);

/* Adds a list of names to a table_set. */
opt_setter opt_tables;
/* Those whose names are words of QUERY. */
table_set tables_named_in(const char *query);
