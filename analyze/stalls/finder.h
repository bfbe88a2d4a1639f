/* Watches the model for time that a thread did not choose to wait. */
#pragma once

#include "analyze/stalls/judge.h"

/* Shorter waits are the ordinary price of sharing a machine. --min replaces these. */
#define SHORTEST_STALL_NS (5 * NS_PER_MS)
#define SHORTEST_REAL_TIME_STALL_NS NS_PER_MS
#define SHORTEST_CHOSEN_STALL_NS NS_PER_MS /* of threads that a filter names */

struct finder_options {
	const char *span;      /* a glob; explain these spans instead */
	struct time_option at; /* only what covers this time */
};

/*
 * The run frees it. Reporters that are added afterwards find the period's stalls concluded in the
 * judge that is returned.
 */
struct judge *finder_new(struct run *run, const struct finder_options *options);
/* The least that counts for an ordinary thread. */
int64_t finder_threshold(const struct run *run, const struct finder_options *options);
