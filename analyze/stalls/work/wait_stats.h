/* How each thread usually waits, which is what tells a stall from a thread with nothing to do. */
#pragma once

#include "analyze/model/model.h"

#define WAIT_BUCKETS 28 /* powers of two, from a microsecond */

/* The sleeps of one thread with one kernel stack. */
struct wait_site {
	const struct stack *stack;
	uint32_t count;
	uint32_t asked;   /* the thread had just woken another: it may be waiting for the answer */
	bool asked_first; /* it had woken another before it ever waited here */
	uint16_t lengths[WAIT_BUCKETS]; /* all are halved when one would overflow */
};

struct wait_stats {
	int64_t asleep_ns;
	uint32_t cpu_waits;
	int32_t last_woken; /* 0 if it has woken nobody */
	bool woke_since_sleep;
	uint8_t site_count, site_capacity;
	struct wait_site *sites;
};

/* Keeps a struct wait_stats in the slot that it returns. Later observers see it up to date. */
struct task_slot wait_stats_observe(struct model *model);

/* NULL if it was forgotten, or has only a sleep that is not over. */
const struct wait_site *wait_stats_site(const struct wait_stats *stats, const struct stack *stack);
/* The median, to within a factor of 1.5. */
int64_t wait_site_usual_ns(const struct wait_site *site);
