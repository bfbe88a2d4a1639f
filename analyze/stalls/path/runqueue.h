/* Who had the CPU while a thread on the path was runnable. */
#pragma once

#include "analyze/stalls/path/walker_state.h"

/* What one CPU did during a wait. */
struct cpu_usage {
	int cpu; /* -1 if unknown */
	int64_t slices, idle_ns;
	/* It went idle, or left a real-time thread for an ordinary one, and not just to balance. */
	bool passed_over;
	/* The threads of one name that had it longest, and the foremost of them; or all 0. */
	int32_t holder_tid;
	int16_t holder_prio;
	int64_t holder_ns;
};

struct runqueue_wait {
	struct task *task;
	const struct past_interval *interval;
	struct cpu_usage usage; /* of the CPU on which it was queued */
};

/* Adds the segments of TASK for TEMPLATE's time, which lies within WAIT. */
void runqueue_walk(struct walker *walker, struct task *task, const struct past_interval *wait,
		   const struct segment *template);
