/*
 * A sleep that another thread ended may be a wait for a lock or an answer, or idleness. That is
 * asked three times, each with more to go on: when the sleep ends, when its path is known, and at
 * the end, when the thread's usual waits are.
 */
#pragma once

#include "analyze/stalls/work/kinds.h"
#include "analyze/stalls/work/wait_stats.h"

/* The first may turn into the second once its path is known. */
extern const struct work_kind work_slow_answer, work_likely_lock;

bool may_await_another(const struct finder *finder, const struct interval *sleep,
		       enum wait_class class);
struct usual usual_at_site(const struct finder *finder, const struct task *task,
			   const struct work *work);

static inline const struct wait_stats *wait_stats_of(const struct finder *finder,
						     const struct task *task)
{
	return task_slot(task, finder->wait_stats);
}
