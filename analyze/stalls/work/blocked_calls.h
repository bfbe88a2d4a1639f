/*
 * One system call may block many times, and then the call is the stall. Its long blocks are held
 * back until that is known, and stand by themselves if it is not: recording calls hides nothing.
 */
#pragma once

#include "analyze/stalls/work/kinds.h"

struct blocked_calls;

/* The model frees it. */
struct blocked_calls *blocked_calls_new(struct finder *finder);

/* Counts an uninterruptible sleep towards its call. False if it is in none. */
bool blocked_calls_add(struct blocked_calls *calls, const struct interval *sleep);
/* Offers BLOCK, the latest sleep that was added for TASK, unless its call turns out a stall. */
void blocked_calls_hold(struct blocked_calls *calls, struct task *task, int cpu,
			struct work *block);
/* At the end of the trace: offers all that are held. */
void blocked_calls_finish(struct blocked_calls *calls);
