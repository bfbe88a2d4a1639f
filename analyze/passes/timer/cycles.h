/* Whether a thread's timers are periodic, and how well it keeps to the period. */
#pragma once

#include "analyze/model/timers.h"

#define CYCLES_TO_LEARN 8

/* Starts as { 0 }. */
struct cycles {
	int64_t period_ns; /* 0 while there is none */
	int64_t missed;
	int64_t jitter_ns; /* the most that the time between two runs differed from its periods */

	int64_t programmed_ns, running_ns; /* of the latest */
	bool keeps_grid;                   /* it sleeps until a time, not for a time */
	int64_t all, regular, irregular;   /* the last two since the period was found */
	uint32_t learnt;
	struct cycle {
		int64_t planned_ns, taken_ns, late_ns;
		bool overran; /* its work outlasted it, though the thread may then sleep briefly */
	} first[CYCLES_TO_LEARN];
};

void cycles_add(struct cycles *cycles, const struct timer_wake *wake);
/* The next wake does not follow the last one: some in between are unknown. */
void cycles_interrupt(struct cycles *cycles);

static inline bool cycles_are_periodic(const struct cycles *cycles)
{
	return cycles->regular * 2 > cycles->all;
}
