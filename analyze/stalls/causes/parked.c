/* A request waited inside the program, while its thread served others or was idle. */
#include "analyze/stalls/causes/causes.h"

static bool claim(void *self, const segment_list *path, const struct segment *segment,
		  struct blame *blame)
{
	(void)self, (void)path;
	blame->culprit = segment->thread;
	return segment->in_work && segment->parent < 0 && segment_is_set_aside(segment);
}

const struct cause cause_parked = {
	.name = "parked",
	.doing = "parked inside the program",
	.told_as = &cause_busy,
	.is_imposed = true,
	.claim = claim,
};
