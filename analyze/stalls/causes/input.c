/* The work's own thread waited for somebody to type. */
#include "analyze/stalls/causes/causes.h"

static bool claim(void *self, const segment_list *path, const struct segment *sleep,
		  struct blame *blame)
{
	(void)self, (void)path;
	blame->culprit = sleep->thread;
	return sleep->in_work && sleep->parent < 0 && sleep->type == &segment_sleep &&
	       sleep->class == WAIT_TERMINAL &&
	       strncmp(sleep->label, "reading", strlen("reading")) == 0;
}

const struct cause cause_input = {
	.name = "input",
	.doing = "waiting for input",
	.told_as = &cause_unknown,
	.claim = claim,
};
