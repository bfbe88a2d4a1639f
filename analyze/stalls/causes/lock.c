/* A thread waited for a lock. Unless the trace names its holder, that is whoever ended the wait. */
#include "analyze/stalls/causes/causes.h"

#define LOCK_WAITS (WAIT_CLASS(WAIT_LOCK) | WAIT_CLASS(WAIT_PI_FUTEX) | WAIT_CLASS(WAIT_FILE_LOCK))

bool is_surely_lock(const struct segment *sleep)
{
	return (WAIT_CLASS(sleep->class) & LOCK_WAITS) || futex_is_lock(sleep->futex_use);
}

bool may_be_lock(const struct segment *sleep)
{
	if (is_surely_lock(sleep))
		return true;
	if (sleep->in_work && sleep->label && sleep->wake.source == WAKE_TASK)
		return sleep->is_likely_lock;
	if (sleep->futex_use == FUTEX_USE_OTHER || sleep->futex_use == FUTEX_USE_TIMED ||
	    sleep->futex_use == FUTEX_USE_IDLE)
		return false;
	/* Without a stack, a wakeup from within the process is the best sign there is. */
	return sleep->class == WAIT_FUTEX ||
	       (!sleep->label && sleep->state == TASK_SLEEPING &&
		sleep->thread.pid != TID_UNKNOWN && sleep->thread.pid == sleep->other.pid);
}

bool looks_locked(const struct segment *sleep)
{
	return may_be_lock(sleep) && (sleep->label || is_surely_lock(sleep));
}

const char *lock_inference(const struct segment *link)
{
	if (link->holder_is_known)
		return NULL;
	if (is_surely_lock(link))
		return "that the thread that ended the wait held the lock";
	return looks_locked(link) ? "that it is a lock, held by the thread that ended the wait"
				  : NULL;
}

const struct segment *link_above(const segment_list *path, const struct segment *segment,
				 unsigned classes)
{
	do
		segment = segment_parent(path, segment);
	while (segment && !(WAIT_CLASS(segment->class) & classes));
	return segment;
}

const struct segment *lock_in_work_above(const segment_list *path, const struct segment *segment)
{
	do
		segment = segment_parent(path, segment);
	while (segment && !(segment->in_work && is_surely_lock(segment)));
	return segment;
}

/*
 * A file's holder is another program, and whatever that waits for is its own affair. So is whom
 * the holder of a lock calls, if work is known to wait for that lock.
 */
static const struct segment *lock_above(const segment_list *path, const struct segment *segment)
{
	const struct segment *link = segment_parent(path, segment);

	if (link && looks_locked(link))
		return link;
	link = lock_in_work_above(path, segment);
	return link ? link : link_above(path, segment, WAIT_CLASS(WAIT_FILE_LOCK));
}

/* In the middle of a request, on a futex that nothing woke. */
static bool is_endless_wait(const struct segment *sleep)
{
	return sleep->type == &segment_sleep && sleep->is_likely_lock &&
	       sleep->wake.source == WAKE_UNSEEN && !is_surely_lock(sleep);
}

static bool claim(void *self, const segment_list *path, const struct segment *segment,
		  struct blame *blame)
{
	const struct segment *link = lock_above(path, segment);

	(void)self;
	if (!link)
		return segment->parent < 0 && (is_surely_lock(segment) || is_endless_wait(segment));
	blame->culprit = link->other;
	return segment->type->is_own ||
	       (segment->type == &segment_unknown && link->holder_is_known);
}

static bool changes_hands(const segment_list *path, const struct segment *link)
{
	for (const struct segment *at = path->at; at < vector_end(path); at++)
		if (at->type->has_children && at->class == link->class && is_surely_lock(at) &&
		    at->other.tid != link->other.tid)
			return true;
	return false;
}

/* The thread that passes on a busy mutex may have come to it only with its next request. */
static bool is_before_its_turn(const segment_list *path, const struct segment *segment)
{
	const struct segment *link = segment_parent(path, segment);

	return link && segment->awaited == AWAITED_CLIENT && link->class != WAIT_FILE_LOCK &&
	       is_surely_lock(link) && !link->holder_is_known && changes_hands(path, link);
}

static void find_true_holder(const segment_list *path, struct verdict *verdict)
{
	const struct segment *longest = NULL;

	for (const struct segment *at = path->at; at < vector_end(path); at++)
		if (at->type->is_own && !at->type->has_children && lock_above(path, at) &&
		    (!longest || segment_length(at) > segment_length(longest)) &&
		    !is_before_its_turn(path, at))
			longest = at;
	if (!longest)
		return;
	verdict->main_segment = (int32_t)(longest - path->at);
	verdict->culprit = lock_above(path, longest)->other;
}

static void refine(void *self, struct walker *walker, struct verdict *verdict)
{
	if (is_before_its_turn(&walker->path, &walker->path.at[verdict->main_segment]))
		find_true_holder(&walker->path, verdict);

	const struct segment *main = &walker->path.at[verdict->main_segment];
	const struct segment *link = lock_above(&walker->path, main);

	(void)self;
	verdict->resource = link ? link->resource : main->resource;
	note_awaited_client(walker, verdict);
	/* A long poll looks so if it waits on a condition, for a thread that mostly sleeps. */
	verdict->may_be_chosen =
		link && !is_surely_lock(link) && link->class == WAIT_FUTEX &&
		(main->state == TASK_SLEEPING || main->type == &segment_unfollowed);
	verdict->may_be_chosen |= is_endless_wait(main);
}

static void describe_holders_wait(const struct finding *finding, struct bytes *out)
{
	const struct segment *main = finding->main;

	if (main->awaited == AWAITED_CLIENT) {
		describe_awaited_client(finding, out);
	} else if (main->awaited == AWAITED_PEER && main->resource) {
		bytes_printf(out, ", which was waiting for %s", main->resource);
	} else if (main->thread.tid != finding->verdict->culprit.tid) {
		bytes_puts(out, ", which was waiting on ");
		describe_thread(&main->thread, out);
	}
}

static void describe(const struct finding *finding, struct explanation *out)
{
	const struct thread_snapshot *holder = &finding->verdict->culprit;
	const struct segment *link = lock_above(finding->path, finding->main);
	bool is_gil = finding->awaits_gil && link && link->parent < 0;

	bytes_puts(&out->verdict, "lock");
	if (is_gil || finding->verdict->resource)
		bytes_printf(&out->verdict, " on %s",
			     is_gil ? "the GIL" : finding->verdict->resource);
	if (link) {
		bytes_puts(&out->verdict, ": held by ");
		describe_thread(holder, &out->verdict);
		describe_holders_wait(finding, &out->verdict);
		out->inferred = lock_inference(link);
	} else {
		bytes_puts(&out->verdict, ": holder unknown");
	}
	if (is_endless_wait(finding->main))
		out->inferred = "that it is a lock, and not a condition that nobody signals";
	if (is_endless_wait(finding->main) ||
	    (!link && finding->main->end_ns >= finding->trace->end_ns))
		bytes_puts(&out->next_step,
			   "nothing released it: look for a deadlock in a dump of its threads");
	else if (finding->main->awaited == AWAITED_CLIENT)
		bytes_printf(&out->next_step,
			     "see why that client leaves %s waiting while it holds the lock, as in "
			     "an open transaction",
			     thread_name(holder));
	else if (finding->culprit_place)
		bytes_printf(&out->next_step, "shorten %s, or do it %s", finding->culprit_place,
			     is_gil ? "in another process" : "without the lock");
	else
		bytes_printf(&out->next_step, "shorten what %s does while it holds the lock",
			     link ? thread_name(holder) : "its holder");
}

const struct cause cause_lock = {
	.name = "lock",
	.doing = "holding a lock",
	.is_imposed = true,
	.title = "Lock",
	.meaning = "It waited for a lock that another thread held.",
	.waits = LOCK_WAITS,
	.claim = claim,
	.refine = refine,
	.describe = describe,
};
