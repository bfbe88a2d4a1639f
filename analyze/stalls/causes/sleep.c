/* The work's own thread waited for a timer, or for a timeout to run out. */
#include "analyze/stalls/causes/causes.h"

#define TIMED_WAITS (WAIT_CLASS(WAIT_POLL) | WAIT_CLASS(WAIT_FUTEX))

static bool claim(void *self, const segment_list *path, const struct segment *sleep,
		  struct blame *blame)
{
	(void)self, (void)path;
	if (!sleep->in_work || sleep->parent >= 0 || sleep->type != &segment_sleep)
		return false;
	blame->culprit = sleep->thread;
	if (!sleep->label)
		return sleep->state == TASK_SLEEPING && sleep->wake.source == WAKE_HARDIRQ &&
		       sleep->wake.id == IRQ_LOCAL_TIMER;
	return sleep->class == WAIT_TIMER ||
	       ((WAIT_CLASS(sleep->class) & TIMED_WAITS) && sleep->wake.source > WAKE_TASK);
}

const struct cause cause_sleep = {
	.name = "sleep",
	.doing = "sleeping",
	.told_as = &cause_busy,
	.claim = claim,
};
