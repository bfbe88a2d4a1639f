/* A request waited inside the program, while its thread served others, idled or never woke. */
#include "analyze/stalls/causes/causes.h"

static bool claim(void *self, const segment_list *path, const struct segment *segment,
		  struct blame *blame)
{
	const struct walker *walker = self;
	bool was_never_woken = segment->type == &segment_sleep && segment->state == TASK_SLEEPING &&
			       segment->wake.source == WAKE_UNSEEN &&
			       segment->class != WAIT_TIMER &&
			       segment->end_ns >= walker->model->now_ns;

	(void)path;
	blame->culprit = segment->thread;
	return segment->in_work && segment->parent < 0 &&
	       (segment_is_set_aside(segment) || (walker->is_served && was_never_woken));
}

const struct cause cause_parked = {
	.name = "parked",
	.doing = "parked inside the program",
	.told_as = &cause_busy,
	.is_imposed = true,
	.claim = claim,
};
