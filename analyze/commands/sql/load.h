/* Reads traces, and hands the rows of some tables to a database. */
#pragma once

#include "analyze/commands/sql/overlaps.h"
#include "analyze/commands/sql/schema.h"

struct row_sink {
	void *self;
	/* False for a trace that it has already. */
	bool (*wants)(void *self, const struct trace *trace);
	/*
	 * CELLS match columns_of() the table, and their text is printable. False after reporting an
	 * error.
	 */
	bool (*add)(void *self, size_t table, const struct cell *cells, size_t count);
	span_list *loaded; /* what it has, to which each trace is added */
};

struct load_request {
	const text_list *paths;
	table_set tables;                  /* `recordings` is always among them */
	const struct run_options *options; /* for the filters and the files */
	const char *architecture;          /* may be NULL */
	struct report *report;             /* gets the counts of what was discarded; may be NULL */
	const char *loaded_path;           /* of --loaded; may be NULL */
};

/* It stops at the first trace that fails. */
enum exit_status load_traces(const struct load_request *request, const struct row_sink *sink);
