/* An idle CPU took its usual time to start a thread that was woken. */
#include "analyze/stalls/causes/causes.h"

/* Any longer is more than an idle state explains, and stays unknown. */
#define LONGEST_USUAL_NS NS_PER_MS

static bool claim(void *self, const segment_list *path, const struct segment *segment,
		  struct blame *blame)
{
	(void)self, (void)path;
	blame->culprit = segment->thread;
	return segment->type == &segment_slow_wake && segment->in_work &&
	       segment_length(segment) / segment->steps < LONGEST_USUAL_NS;
}

const struct cause cause_wakeup = {
	.name = "wakeup",
	.doing = "waiting for an idle CPU to wake",
	.told_as = &cause_busy,
	.claim = claim,
};
