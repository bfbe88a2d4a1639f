/* One quantity in both traces, and whether its change is more than noise. */
#pragma once

#include "analyze/commands/diff/comparison.h"

enum outcome {
	OUTCOME_NONE,
	OUTCOME_NOISE,
	OUTCOME_BETTER,
	OUTCOME_WORSE,
};

struct measure {
	int64_t ns[SIDES]; /* -1 if unknown */
	int64_t samples[SIDES];
	bool few_samples;
	bool is_chance; /* it has so few that no change means anything */
	bool is_work;   /* more of it is neither better nor worse */
	/* A change is noise within either of these. The share is of the larger figure. */
	int64_t noise_ns;
	double noise_share;
};

struct measure measure_percentile(const struct subject *subject, enum percentile which);
/* Totals are for each second of trace. A thread that is not in a trace has no total there. */
struct measure measure_total(const struct comparison *comparison, const struct subject *subject,
			     const struct amount amounts[SIDES]);
struct measure measure_state(const struct comparison *comparison, const struct subject *subject,
			     enum task_state state);
/* These are of two commands, and no rates. */
struct measure measure_elapsed(const struct comparison *comparison);
struct measure measure_on_path(const struct comparison *comparison,
			       const struct cause_times *cause);

bool measure_is_known(const struct measure *measure);
/* What is in one trace only counts as having come from nothing. */
int64_t size_of_change(const struct measure *measure);
enum outcome outcome_of(const struct measure *measure);
const char *percentile_name(enum percentile which);
