#include "analyze/stalls/work/kinds.h"

/* Each adds the observers that offer its kinds of work, and that free what it makes. */
static void (*const kinds[])(struct finder *finder) = {
	find_requests, find_overflows, find_unsent, find_handlers,
	find_turns,    find_frames,    find_spans,  find_waits,
};

void find_all_work(struct finder *finder)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		kinds[i](finder);
}
