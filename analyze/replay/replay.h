/* The only event loop: reads one trace once, into one model that any number of passes observe. */
#pragma once

#include <stdatomic.h>

#include "analyze/replay/pass.h"

/* Each has its own options, filter and report. */
struct replay_pass {
	const struct pass *pass;
	void *state; /* from pass_state_new(), with its options set */
	const struct run_options *options;
	FILE *file;    /* for the output; may be NULL if that writes none */
	bool optional; /* reports nothing if the trace lacks what the pass needs */
};

/*
 * The passes start and report in their order. Their options agree on how the trace is read: the
 * filter's `begin` and `end`, `interval_ns`, `cycles_per_us` and `follow`.
 */
struct replay_request {
	const char *path;
	const struct replay_pass *passes;
	size_t pass_count;
	const atomic_bool *stop; /* ends the replay early, with reports; may be NULL */
	/* If set, the trace gets its identity, and is not read unless this accepts it. */
	bool (*is_wanted)(void *context, const struct trace *trace);
	void *context;
	/* If set, the periods are its own: it gives the end of each, or else INT64_MAX. */
	int64_t (*period_end)(void *context, int64_t start_ns);
};

/* Errors are reported. One pass that fails ends all. */
enum exit_status replay(const struct replay_request *request);

/*
 * Starts PASS on a trace that could hold anything, and hands each table that it declares to VISIT.
 */
void replay_visit_tables(const struct replay_pass *pass,
			 void (*visit)(void *context, const struct table *table), void *context);
