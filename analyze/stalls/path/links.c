#include "analyze/stalls/path/links.h"

#include "analyze/stalls/history/futex_callers.h"

enum {
	MAX_HANDOVERS = 256,
	/* A thread only passed a lock on if it had it for less than this part of the wait. */
	HANDOVER_DIVISOR = 10,
};

#define PLAIN_WAIT_NS (50 * NS_PER_MS)
/* A poll of the sockets may date a request this much too late. */
#define LONGEST_JIFFY_NS (10 * NS_PER_MS)

struct link_query {
	struct walker *walker;
	struct task *task;
	struct segment *sleep;
	int64_t woken_ns;
};

/* True if it knows. It then sets *TO, or leaves it NULL to end the path. */
typedef bool link_resolver(const struct link_query *query, struct task **to);

/* A thread that runs timers for others, as on PREEMPT_RT, is not what the sleeper waited for. */
static bool resolve_timer(const struct link_query *query, struct task **to)
{
	(void)to;
	return query->sleep->class == WAIT_TIMER;
}

/* What kept it stopped is who stopped it, whatever the one that resumed it did meanwhile. */
static bool resolve_stop(const struct link_query *query, struct task **to)
{
	(void)to;
	return query->sleep->class == WAIT_STOPPED || query->sleep->class == WAIT_FROZEN;
}

/* A server is not held up by a client that has not asked yet. */
static bool resolve_client(const struct link_query *query, struct task **to)
{
	(void)to;
	return query->sleep->awaited == AWAITED_CLIENT;
}

static struct task *waker_of(const struct walker *walker, const struct wake *wake, int64_t woken_ns)
{
	struct task *waker = wake->source == WAKE_TASK ? model_find(walker->model, wake->id) : NULL;

	/* Its id may have gone to a new thread since. */
	return waker && waker->born_ns <= woken_ns ? waker : NULL;
}

/* Nor is it by its caller, whose further calls only wake its event loop. */
static bool resolve_caller(const struct link_query *query, struct task **to)
{
	const struct segment *sleep = query->sleep,
			     *call = segment_parent(&query->walker->path, sleep);
	const struct task *waker = waker_of(query->walker, &sleep->wake, query->woken_ns);

	(void)to;
	return sleep->class == WAIT_POLL && !sleep->awaited && waker && call &&
	       call->awaited == AWAITED_PEER && call->thread.pid == waker->process->pid;
}

static bool began_in_work(const struct link_query *query)
{
	const struct walker *walker = query->walker;
	bool was_polled =
		walker->is_served && walker->start_ns < walker->model->windows.counted_since_ns;

	return query->sleep->asleep_since_ns >=
	       walker->start_ns - (was_polled ? LONGEST_JIFFY_NS : 0);
}

static bool was_asked(const struct link_query *query, struct task *waker)
{
	const struct history *history = query->walker->history;
	int64_t awake_ns = history_awake_since(history, query->task, query->sleep->asleep_since_ns);
	struct past_interval then =
		history_of_task(history, waker, query->sleep->asleep_since_ns - 1);

	/* Python's threads also wake each other to hand over the GIL. */
	if (takes_python_lock(code_log_long_wait(query->walker->code_log, query->task->tid,
						 query->sleep->asleep_since_ns, query->woken_ns)))
		return false;
	if (then.state != TASK_SLEEPING || then.end_ns > query->sleep->asleep_since_ns)
		then = history_of_task(history, waker, awake_ns);
	return waker->born_ns >= awake_ns ||
	       (then.state == TASK_SLEEPING && then.wake.source == WAKE_TASK &&
		then.wake.id == query->task->tid);
}

/*
 * Most run-time libraries park a thread in the same way for a lock as for anything else. In the
 * middle of its work, a thread waits for a lock unless it has asked the other for something.
 */
static bool is_parked_for_lock(const struct link_query *query, struct task *waker)
{
	const struct segment *sleep = query->sleep,
			     *link = segment_parent(&query->walker->path, sleep);
	const struct progress_seen *seen = &query->walker->progress_seen;
	bool has_another_request = seen->halt_start_ns <= sleep->asleep_since_ns &&
				   seen->halt_end_ns >= query->woken_ns;
	bool in_mid_work =
		link ? link->is_likely_lock : began_in_work(query) || has_another_request;

	/* Ruby's threads sleep on a condition, and wake each other to take over its signals. */
	bool may_be_sleep =
		sleep->futex_use == FUTEX_USE_TIMED &&
		(query->walker->queue || query->woken_ns - sleep->asleep_since_ns < PLAIN_WAIT_NS);

	return in_mid_work && !may_be_sleep && sleep->futex_use != FUTEX_USE_IDLE &&
	       (sleep->is_summed || !was_asked(query, waker));
}

/* TASK's latest wait on a futex before TIME_NS, if it has done nothing else but run since. */
static bool came_from_futex(const struct link_query *query, struct task *task, int64_t time_ns,
			    struct past_interval *wait)
{
	*wait = history_of_task(query->walker->history, task,
				history_awake_since(query->walker->history, task, time_ns) - 1);
	return wait->state == TASK_SLEEPING && !wait->summed &&
	       reasons_of_stack(query->walker->reasons, wait->stack)->class == WAIT_FUTEX;
}

/* When many wait for a lock, each is woken by the one before. The holder woke the first. */
static bool resolve_convoy(const struct link_query *query, struct task **to)
{
	struct segment *sleep = query->sleep;
	struct task *holder = waker_of(query->walker, &sleep->wake, query->woken_ns), *earlier;
	int64_t released_ns = query->woken_ns;
	struct past_interval wait;
	bool is_lock = sleep->futex_use == FUTEX_USE_LOCK_BY_CODE;

	if ((!sleep->in_work && !is_lock) || sleep->class != WAIT_FUTEX || !holder)
		return false;
	sleep->is_likely_lock = is_lock || (sleep->futex_use != FUTEX_USE_MUTEX &&
					    is_parked_for_lock(query, holder));
	for (int i = 0; sleep->is_likely_lock && !sleep->is_summed && i < MAX_HANDOVERS &&
			came_from_futex(query, holder, released_ns, &wait);
	     i++) {
		earlier = waker_of(query->walker, &wait.wake, wait.end_ns);
		if (!earlier || earlier == query->task ||
		    released_ns - wait.end_ns > (wait.end_ns - sleep->start_ns) / HANDOVER_DIVISOR)
			break;
		holder = earlier;
		released_ns = wait.end_ns;
		query->walker->steps++;
	}
	sleep->end_ns = MIN(sleep->end_ns, released_ns);
	*to = holder;
	return true;
}

/* The processes of one server, such as PostgreSQL's, wait for each other's locks in a poll. */
static bool resolve_sibling(const struct link_query *query, struct task **to)
{
	struct segment *sleep = query->sleep;
	const struct process *own = query->task->process;

	*to = sleep->in_work && sleep->class == WAIT_POLL && !sleep->awaited
		      ? waker_of(query->walker, &sleep->wake, query->woken_ns)
		      : NULL;
	if (!*to)
		return false;
	sleep->is_likely_lock = own->parent && (*to)->process != own &&
				(*to)->process->parent == own->parent &&
				strcmp((*to)->comm.text, query->task->comm.text) == 0 &&
				is_parked_for_lock(query, *to);
	return true;
}

#define IDLE_WAITS                                                                                 \
	(WAIT_CLASS(WAIT_FUTEX) | WAIT_CLASS(WAIT_TIMER) | WAIT_CLASS(WAIT_POLL) |                 \
	 WAIT_CLASS(WAIT_SOCKET) | WAIT_CLASS(WAIT_ACCEPT) | WAIT_CLASS(WAIT_SIGNAL))

struct stuck_search {
	const struct link_query *query;
	struct task *found;
	int count;
};

static void count_if_stuck(void *context, struct task *task)
{
	struct stuck_search *search = context;
	const struct link_query *query = search->query;

	query->walker->steps += task->tid % 16 == 0;
	if (task->process != query->task->process || task->state < TASK_SLEEPING ||
	    task->state == TASK_DEAD || !task->stack ||
	    task->since_ns > query->sleep->asleep_since_ns ||
	    (WAIT_CLASS(reasons_of_stack(query->walker->reasons, task->stack)->class) & IDLE_WAITS))
		return;
	search->found = task;
	search->count++;
}

/* No wakeup tells whom a hung request waits for. One thread that got stuck before it is likely. */
static bool resolve_hang(const struct link_query *query, struct task **to)
{
	struct stuck_search search = { .query = query };

	if (!query->walker->is_served || query->sleep->parent >= 0 ||
	    query->woken_ns != INT64_MAX || query->sleep->class != WAIT_FUTEX)
		return false;
	model_visit_tasks(query->walker->model, count_if_stuck, &search);
	*to = search.count == 1 ? search.found : NULL;
	query->sleep->is_likely_lock =
		!*to && began_in_work(query) && query->sleep->futex_use != FUTEX_USE_TIMED;
	return true;
}

static bool resolve_waker(const struct link_query *query, struct task **to)
{
	*to = waker_of(query->walker, &query->sleep->wake, query->woken_ns);
	return true;
}

/* The first that knows decides. */
static link_resolver *const resolvers[] = {
	resolve_timer, resolve_stop,   resolve_client,  resolve_caller,
	resolve_hang,  resolve_convoy, resolve_sibling, resolve_waker,
};

struct task *link_of(struct walker *walker, struct task *task, struct segment *sleep,
		     int64_t woken_ns)
{
	struct link_query query = { walker, task, sleep, woken_ns };
	struct task *to = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(resolvers); i++)
		if (resolvers[i](&query, &to))
			break;
	return to;
}
