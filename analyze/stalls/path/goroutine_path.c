#include "analyze/stalls/path/goroutine_path.h"

#include "analyze/stalls/path/critical_path.h"

/* No look finds a shorter wait. */
#define SHORTEST_NS (20 * NS_PER_MS)

enum {
	/* The looks must have seen it wait for this part of the time, and it may have for half. */
	SEEN_DIVISOR = 4,
	WAITS_PER_STEP = 16,
};

struct search {
	int64_t start_ns, end_ns;
	uint64_t site; /* 0 for any */
	bool is_cut;   /* by the trace's end, which a look may follow */
	struct goroutine_wait found;
	int64_t score;
};

/* Other goroutines that wait for a channel, a timer or the network are as likely to be idle. */
static bool may_hold_up_work(struct parking parking)
{
	return parking.reason == PARKED_ON_LOCK || parking.reason == PARKED_ON_POOL ||
	       (parking.role != PARKED_HELPER && parking.reason > PARKED_IN_CALL);
}

static void consider(void *context, const struct goroutine_wait *wait)
{
	struct search *search = context;
	int64_t length_ns = search->end_ns - search->start_ns;
	int64_t most_ns =
		overlap_ns(wait->earliest_ns, wait->latest_ns, search->start_ns, search->end_ns);
	int64_t score = most_ns / 4 *
			(1 + (wait->parking.role != PARKED_HELPER) +
			 (wait->parking.reason == PARKED_ON_LOCK));

	if ((search->site ? wait->site == search->site : may_hold_up_work(wait->parking)) &&
	    wait->start_ns >= search->start_ns &&
	    (wait->end_ns <= search->end_ns || search->is_cut) &&
	    wait->end_ns - wait->start_ns >= length_ns / SEEN_DIVISOR && most_ns >= length_ns / 2 &&
	    score > search->score) {
		search->found = *wait;
		search->score = score;
	}
}

static struct goroutine_wait find_wait(struct walker *walker, const struct task *task,
				       uint64_t site, bool is_cut)
{
	struct search search = { walker->start_ns, walker->end_ns, site, .is_cut = is_cut };

	if (walker->code_log && walker->end_ns - walker->start_ns >= SHORTEST_NS)
		walker->steps +=
			goroutines_visit(code_log_goroutines(walker->code_log), task->process->pid,
					 walker->start_ns, consider, &search) /
			WAITS_PER_STEP;
	return search.found;
}

static bool is_most_of_path(const struct walker *walker, bool (*test)(const struct segment *))
{
	int64_t sum_ns = 0;

	for (const struct segment *at = walker->path.at; at < vector_end(&walker->path); at++)
		sum_ns += test(at) ? segment_length(at) : 0;
	return sum_ns >= (walker->end_ns - walker->start_ns) / 2;
}

/* A stop, a disk or a want of CPU keeps goroutines where they are, whatever they wait for. */
static bool is_imposed(const struct segment *segment)
{
	return !segment->type->has_children &&
	       (segment->state == TASK_BLOCKED || segment->class == WAIT_STOPPED ||
		segment->class == WAIT_FROZEN ||
		(!segment->type->is_own && segment->type != &segment_unknown));
}

static bool is_call(const struct segment *segment)
{
	return segment->parent < 0 && segment->awaited == AWAITED_PEER;
}

static bool is_running(const struct segment *segment)
{
	return segment->parent < 0 && segment->state == TASK_RUNNING;
}

static bool is_of_wait(const struct work_query *query, const struct piece *call)
{
	return call->start_ns >= query->start_ns && call->end_ns <= query->end_ns &&
	       call->end_ns - call->start_ns >= (query->end_ns - query->start_ns) / 2;
}

static void name_peer(struct walker *walker, struct segment *wait)
{
	const struct goroutine_wait *goroutine = &walker->goroutine;
	struct work_query query = { PIECE_CALL,
				    goroutine->pid,
				    0,
				    goroutine->earliest_ns - NS_PER_MS,
				    MIN(goroutine->latest_ns, walker->model->now_ns),
				    .accepts = is_of_wait };
	const struct piece *call = work_log_find(walker->work_log, &query, &walker->steps);

	wait->awaited = AWAITED_PEER;
	wait->resource = call ? call->endpoint : NULL;
	if (call && call->answerer.source == WAKE_TASK)
		wait->other = snapshot_of(model_find(walker->model, call->answerer.id));
}

static void replace_path(struct walker *walker, struct task *task)
{
	const struct goroutine_wait *goroutine = &walker->goroutine;
	enum parking_reason reason = goroutine->parking.reason;
	struct segment wait = critical_path_template(walker, task, -1,
						     MAX(goroutine->earliest_ns, walker->start_ns),
						     MIN(goroutine->latest_ns, walker->end_ns));

	wait.state = TASK_SLEEPING;
	wait.is_goroutine = true;
	wait.asleep_since_ns = wait.start_ns;
	wait.label = parking_label(goroutine->parking);
	wait.class = reason == PARKED_ON_LOCK    ? WAIT_LOCK
		     : reason == PARKED_ON_TIMER ? WAIT_TIMER
						 : WAIT_OTHER;
	wait.queue = reason == PARKED_ON_POOL ? "for a pool" : NULL;
	if (reason == PARKED_ON_NETWORK)
		name_peer(walker, &wait);
	walker->path.count = 0;
	critical_path_add(walker, task, -1, walker->start_ns, wait.start_ns);
	walker_add(walker, &wait,
		   wait.class || wait.awaited || wait.queue ? &segment_sleep : &segment_set_aside);
	critical_path_add(walker, task, -1, wait.end_ns, walker->end_ns);
}

/*
 * A call has the peer's address, which says more, and a thread that ran throughout may well have
 * run the request. Beside a wait for a lock, though, either is the holder's.
 */
void goroutine_path_refine(struct walker *walker, struct task *task, bool unfinished)
{
	struct goroutine_wait wait = find_wait(walker, task, 0, unfinished);
	bool is_lock = wait.parking.reason == PARKED_ON_LOCK;

	if (!wait.stack || is_most_of_path(walker, is_imposed) ||
	    (!is_lock && is_most_of_path(walker, is_running)))
		return;
	walker->goroutine = wait;
	if (is_lock || !is_most_of_path(walker, is_call))
		replace_path(walker, task);
}

void goroutine_path_add(struct walker *walker, struct task *task, uint64_t site)
{
	struct goroutine_wait wait =
		find_wait(walker, task, site, walker->end_ns >= walker->model->now_ns);

	critical_path_add(walker, task, -1, walker->start_ns, walker->end_ns);
	if (!wait.stack || is_most_of_path(walker, is_imposed))
		return;
	walker->goroutine = wait;
	replace_path(walker, task);
}
