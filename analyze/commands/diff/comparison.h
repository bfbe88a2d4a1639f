/* What was measured in each of two traces, matched by name. */
#pragma once

#include "analyze/model/model.h"

enum side {
	BEFORE,
	AFTER,
	SIDES,
};

enum percentile {
	P50,
	P99,
	P999,
	P100,
	PERCENTILES,
};

struct amount {
	int64_t count, total_ns;
};

struct cause_times {
	const char *name;                            /* interned */
	struct amount stalls[SIDES], on_path[SIDES]; /* the second is of a command */
};

/* All threads of one name, or one row of a report. */
struct subject {
	const char *name; /* interned */
	bool is_target;
	struct {
		bool present;
		int64_t latencies, percentile_ns[PERCENTILES];
		struct amount states[TASK_STATES];
	} in[SIDES];
	VECTOR(struct cause_times) causes;
};

/* All text is interned. */
struct trace_facts {
	const char *path, *format, *time_unit;
	const char *totals; /* report_totals() */
	int64_t length_ns;  /* of the part that was compared */
	int64_t command_ns; /* 0 unless it is of a command that served no requests */
	bool command_was_cut_off;
	int64_t events, lost_events, discarded;
	text_list remarks;
};

struct comparison {
	/* Stands for both in the report: its counts are their sums. It interns all text here. */
	struct trace both;
	struct trace_facts traces[SIDES];
	struct map by_name;
	VECTOR(struct subject *) subjects;
};

void comparison_init(struct comparison *comparison, const char *before, const char *after);
void comparison_free(struct comparison *comparison);

/* These find it or make it. */
struct subject *comparison_subject(struct comparison *comparison, const char *name);
struct cause_times *subject_cause(struct subject *subject, const char *interned_name);

static inline void amount_add(struct amount *amount, int64_t count, int64_t total_ns)
{
	amount->count += count;
	amount->total_ns = saturating_add(amount->total_ns, total_ns);
}
