/* Threads wait in a circle, each for a lock that the next one holds. */
#include "analyze/stalls/causes/cause.h"

/* However lately the circle closed, it is why the wait will not end. */
enum {
	CERTAINTY_FACTOR = 1000
};

/* The wait of the thread at which the circle that LAST closes begins. */
static const struct segment *first_of_circle(const segment_list *path, const struct segment *last)
{
	const struct segment *first = last;

	while (first->thread.tid != last->other.tid)
		first = segment_parent(path, first);
	return first;
}

static bool claim(void *self, const segment_list *path, const struct segment *segment,
		  struct blame *blame)
{
	(void)self;
	if (segment->type != &segment_deadlock)
		return false;

	const struct segment *first = first_of_circle(path, segment);

	blame->culprit = first->parent < 0 ? first->other : first->thread;
	blame->weight = MIN(blame->weight, MAX_TIME_NS / CERTAINTY_FACTOR / (int64_t)path->count) *
			CERTAINTY_FACTOR;
	return true;
}

static void describe_from(const segment_list *path, const struct segment *first,
			  const struct segment *wait, struct bytes *out)
{
	if (wait != first)
		describe_from(path, first, segment_parent(path, wait), out);
	describe_thread(&wait->thread, out);
	bytes_puts(out, " > ");
}

static void describe(const struct finding *finding, struct explanation *out)
{
	const struct segment *last = finding->main;

	bytes_puts(&out->verdict, "deadlock: each waits for a lock of the next: ");
	describe_from(finding->path, first_of_circle(finding->path, last), last, &out->verdict);
	describe_thread(&last->other, &out->verdict);
	bytes_puts(&out->next_step, "take the locks in one order");
	if (!finding->culprit_place)
		bytes_printf(&out->next_step, "; gdb -p %d shows where each thread waits",
			     trace_local_pid(&finding->trace->containers,
					     pid_or_tid(last->thread.pid, last->thread.tid)));
}

const struct cause cause_deadlock = {
	.name = "deadlock",
	.doing = "in a deadlock",
	.is_imposed = true,
	.title = "Deadlock",
	.meaning = "Threads waited in a circle, each for a lock that the next one held.",
	.is_process_wide = true,
	.claim = claim,
	.describe = describe,
};
