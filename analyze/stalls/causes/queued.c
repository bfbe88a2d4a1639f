/* A request waited its turn behind others: for a worker, a CPU or a pooled connection. */
#include "analyze/stalls/causes/causes.h"
#include "common/units.h"

enum {
	/* A request that got a connection from a pool uses it within so many steps of its end. */
	LAST_STEPS = 64,
};

static bool is_behind_sibling(const struct walker *walker, const struct segment *wait)
{
	if (wait->type != &segment_queued || wait->parent >= 0 ||
	    wait->other.prio != wait->thread.prio ||
	    !progress_serves(walker->progress, model_find(walker->model, wait->other.tid)) ||
	    !progress_serves(walker->progress, model_find(walker->model, wait->thread.tid)))
		return false;
	return strcmp(program_of(walker->model, &wait->other).text,
		      program_of(walker->model, &wait->thread).text) == 0;
}

/* It waited on a futex for a thread that was in a call, and then called the same peer itself. */
static const struct segment *call_in_pool(const segment_list *path, const struct segment *segment)
{
	const struct segment *call = NULL, *end = vector_end(path);

	for (; segment->parent >= 0; segment = segment_parent(path, segment))
		call = segment->awaited == AWAITED_PEER ? segment : call;
	if (!call || segment->class != WAIT_FUTEX || is_surely_lock(segment))
		return NULL;
	for (const struct segment *own = end - MIN(end - segment, LAST_STEPS); own < end; own++)
		if (own->parent < 0 && own->awaited == AWAITED_PEER &&
		    own->resource == call->resource)
			return call;
	return NULL;
}

/* Where the request waited; or NULL. */
static const char *queue_of(const struct walker *walker, const struct segment *segment)
{
	const segment_list *path = &walker->path;

	if (!segment->in_work)
		return NULL;
	if (is_behind_sibling(walker, segment))
		return segment->queue ? segment->queue : "for a CPU";
	if (!segment->type->is_own && segment->type != &segment_slow_wake)
		return NULL;
	if (call_in_pool(path, segment))
		return "for a pooled connection";
	/* Whatever a lock's holder does, the queue before the workers follows from the lock. */
	for (const struct segment *at = segment; segment->queue && at;
	     at = segment_parent(path, at))
		if (at->type->has_children ? looks_locked(at) : is_surely_lock(at))
			return NULL;
	return segment->queue;
}

static bool claim(void *walker, const segment_list *path, const struct segment *segment,
		  struct blame *blame)
{
	if (!queue_of(walker, segment))
		return false;
	blame->culprit = segment->type == &segment_queued ? segment->other
							  : segment_top(path, segment)->thread;
	return true;
}

enum detail {
	QUEUE,
	AHEAD,
};

/* What held the workers is what most of the queue's time went to. */
static void refine(void *self, struct walker *walker, struct verdict *verdict)
{
	const segment_list *path = &walker->path;
	const struct segment *wait = NULL;
	int64_t computing_ns = 0;

	(void)self;
	for (const struct segment *at = path->at; at < vector_end(path); at++) {
		if (at->type->has_children || !queue_of(walker, at))
			continue;
		if (at->parent < 0 && at->state < TASK_SLEEPING)
			computing_ns += segment_length(at);
		else if (!wait || segment_length(at) > segment_length(wait))
			wait = at;
	}
	verdict->is_overload = !wait || computing_ns > verdict->cause_ns / 2;
	if (wait && !verdict->is_overload)
		verdict->main_segment = (int32_t)(wait - path->at);
	verdict->detail[QUEUE] = (uintptr_t)queue_of(walker, &path->at[verdict->main_segment]);
	verdict->detail[AHEAD] = walker->ahead;
	verdict->one_of_many = true;
	for (; wait && !verdict->is_overload; wait = segment_parent(path, wait))
		verdict->resource = wait->resource ? wait->resource : verdict->resource;
}

static void describe(const struct finding *finding, struct explanation *out)
{
	const struct verdict *verdict = finding->verdict;
	const struct segment *main = finding->main;
	const char *worker = thread_name(&verdict->culprit);
	bool is_for_client =
		!verdict->is_overload && main->parent < 0 && main->awaited == AWAITED_CLIENT;

	bytes_printf(&out->verdict, "queued: it waited %s %s",
		     format_duration(verdict->cause_ns).text,
		     (const char *)(uintptr_t)verdict->detail[QUEUE]);
	if (verdict->detail[AHEAD])
		bytes_printf(&out->verdict, ", behind %s or more",
			     format_counted((int64_t)verdict->detail[AHEAD], "request").text);
	if (verdict->is_overload)
		bytes_printf(&out->verdict, ", while %s was computing", worker);
	else if (is_for_client)
		bytes_printf(&out->verdict, ", while %s waited for another client", worker);
	else if (verdict->resource)
		bytes_printf(&out->verdict, ", while others waited for %s", verdict->resource);
	else if (main->parent >= 0)
		bytes_printf(&out->verdict, ", while %s waited for %s", worker,
			     thread_name(&main->thread));
	else
		bytes_printf(&out->verdict, ", while %s was %s", worker,
			     main->label ? main->label : "asleep");
	if (is_for_client)
		bytes_puts(&out->next_step,
			   "keep slow clients from the workers, as with a timeout or a proxy");
	else if (!verdict->is_overload)
		bytes_puts(&out->next_step,
			   "give the server more workers, or shorten what they wait for");
	else
		bytes_printf(&out->next_step,
			     "the server is overloaded: speed up %s, or spread it over more CPUs",
			     finding->culprit_place ? finding->culprit_place : "its requests");
}

const struct cause cause_queued = {
	.name = "queued",
	.doing = "taken up by other work",
	.title = "Queued",
	.meaning = "It waited its turn behind other requests.",
	.is_imposed = true,
	.claim = claim,
	.refine = refine,
	.describe = describe,
};
