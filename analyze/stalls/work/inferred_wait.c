#include "analyze/stalls/work/inferred_wait.h"

#include "analyze/stalls/causes/causes.h"

enum {
	/* A wait is unusual at this many times the thread's median there, of this many waits. */
	UNUSUAL_FACTOR = 4,
	FEWEST_WAITS = 5,
	/* A lock's holder is idle for less than this part of the wait. */
	IDLE_HOLDER_DIVISOR = 10,
	/* A parked worker's other sleeps are less than this part of its waits for work. */
	PARKED_DIVISOR = 10,
};

/* A thread that wakes a futex this close to its exit is being joined. */
#define EXIT_WINDOW_NS NS_PER_MS

static bool is_unusual(int64_t duration_ns, int64_t usual_ns)
{
	return duration_ns / UNUSUAL_FACTOR >= usual_ns;
}

static bool mostly_asks(const struct wait_site *site)
{
	return site && site->asked * 2 >= site->count;
}

static bool is_woken_within_process(const struct model *model, const struct interval *sleep)
{
	const struct task *waker = model->cpus[sleep->wake.cpu].current;

	/* It is nearly always still there, which saves looking for it. */
	if (!waker || waker->tid != sleep->wake.id)
		waker = model_find(model, sleep->wake.id);
	return waker && waker->pid == sleep->task->pid && waker->pid != TID_UNKNOWN;
}

static bool may_wait_for_answer(const struct wait_stats *stats, const struct interval *sleep)
{
	const struct wait_site *site = wait_stats_site(stats, sleep->stack);

	/* With no stack to tell sites apart, only an answer from the very thread asked counts. */
	if (!sleep->stack && stats->last_woken != sleep->wake.id)
		return false;
	/* Where it is already known what is usual, that saves the walk. */
	return mostly_asks(site) &&
	       (site->count < FEWEST_WAITS ||
		is_unusual(sleep->end_ns - sleep->start_ns, wait_site_usual_ns(site)));
}

bool may_await_another(const struct finder *finder, const struct interval *sleep,
		       enum wait_class class)
{
	return sleep->wake.source == WAKE_TASK &&
	       (class == WAIT_FUTEX ||
		(!sleep->stack && is_woken_within_process(finder->run->model, sleep)) ||
		may_wait_for_answer(wait_stats_of(finder, sleep->task), sleep));
}

struct usual usual_at_site(const struct finder *finder, const struct task *task,
			   const struct work *work)
{
	const struct wait_stats *stats = wait_stats_of(finder, task);
	const struct wait_site *site = wait_stats_site(stats, work->site);

	return (struct usual){ site ? site->count : 0, site ? wait_site_usual_ns(site) : 0,
			       stats->asleep_ns };
}

/* Time in which the path ends at a thread that slept by choice, or of which nothing is known. */
static int64_t idle_ns(const segment_list *path)
{
	int64_t total_ns = 0;

	for (const struct segment *at = path->at; at < vector_end(path); at++) {
		bool idle = at->type == &segment_unborn || at->type == &segment_unknown ||
			    (at->type == &segment_sleep && at->state == TASK_SLEEPING);

		for (int32_t up = at->parent; idle && up > 0; up = path->at[up].parent)
			idle = path->at[up].state != TASK_BLOCKED;
		total_ns += idle ? segment_length(at) : 0;
	}
	return total_ns;
}

/* A lock's holder is at work from before the wait until it ends it, and lives on. */
static bool looks_like_lock(const struct walker *walker)
{
	const struct segment *link = walker->path.at;
	int64_t exit_ns = history_exit(walker->history, model_find(walker->model, link->other.tid));

	return may_be_lock(link) &&
	       idle_ns(&walker->path) < segment_length(link) / IDLE_HOLDER_DIVISOR &&
	       (exit_ns < 0 || llabs(exit_ns - link->end_ns) > EXIT_WINDOW_NS);
}

/* A thread that has been asleep since before the question cannot be working on the answer. */
static bool question_reached_cause(const struct walker *walker, struct task *task,
				   const struct verdict *verdict)
{
	const struct segment *path = walker->path.at;
	int64_t asked_ns = history_awake_since(walker->history, task, walker->start_ns);

	for (int32_t up = verdict->main_segment; up > 0; up = path[up].parent)
		if (path[up].state == TASK_SLEEPING && path[up].asleep_since_ns < asked_ns)
			return false;

	const struct task *culprit = model_find(walker->model, verdict->culprit.tid);

	/* What wakes a kernel thread is news from outside, which nobody is late with. */
	if (verdict->cause == &cause_waiting_on_task && culprit && is_kernel_worker(culprit))
		return false;
	return verdict->cause != &cause_unknown;
}

/* The other was the first to stir, on news from outside, and set this one to work. */
static bool is_led_by(const struct walker *walker, const struct task *task, int32_t tid)
{
	const struct task *other = model_find(walker->model, tid);
	struct wake own = history_first_wake(walker->history, task);

	return other && own.source == WAKE_TASK && own.id == tid &&
	       history_first_wake(walker->history, other).source > WAKE_TASK;
}

/*
 * A thread that waits for an answer has woken someone with its question. So has one that gave an
 * answer and waits for the next question, but that one waited before it ever spoke.
 */
static bool waits_for_answer(const struct walker *walker, const struct wait_site *site,
			     struct task *task, const struct verdict *verdict)
{
	if (!mostly_asks(site) || !question_reached_cause(walker, task, verdict) ||
	    is_led_by(walker, task, verdict->culprit.tid))
		return false;

	enum wait_class class = walker->path.at[0].class;
	bool seen_from_birth = task->born_ns >= 0;
	bool serves = seen_from_birth && !site->asked_first;

	/* An event loop is idle, unless it is surely the client of a server in trouble. */
	if (class == WAIT_POLL)
		return seen_from_birth && !serves && verdict->cause->is_external;
	/* So is a parked worker, whose start-up can look like a first question. */
	if (class == WAIT_FUTEX)
		return !serves && verdict->cause->is_external;
	return !serves || verdict->culprit.tid != history_creator(walker->history, task);
}

static bool path_shows_stall(const struct finder *finder, struct task *task, struct work *work,
			     const struct verdict *verdict)
{
	const struct walker *walker = finder->walker;

	/* A phone's threads wait for each other at leisure. Frames show what matters. */
	if (walker->path.at[0].type != &segment_link ||
	    (walker->model->trace->is_android && !verdict->cause->is_external &&
	     verdict->cause != &cause_gc && !finder->is_given && !finder->run->filter.by_identity))
		return false;
	/* The futexes of a pause have any arguments, but an idle thread has slept for longer. */
	if ((verdict->cause == &cause_gc || verdict->cause == &cause_safepoint) &&
	    !is_collector(&walker->path.at[0].thread) &&
	    idle_ns(&walker->path) < work_length(work) / IDLE_HOLDER_DIVISOR) {
		work->kind = &work_block;
		return true;
	}
	if (!looks_like_lock(walker))
		return waits_for_answer(walker,
					wait_stats_site(wait_stats_of(finder, task), work->site),
					task, verdict);
	work->kind = verdict->cause == &cause_priority_inversion ? &work_lock : &work_likely_lock;
	return true;
}

static bool is_unusual_answer(const struct work *worst, int64_t total_ns, const struct usual *usual)
{
	(void)total_ns;
	return usual->count >= FEWEST_WAITS && is_unusual(work_length(worst), usual->length_ns);
}

/* A worker that only ever waits for a busy producer is idle, not locked out. */
static bool is_unusual_lock(const struct work *worst, int64_t total_ns, const struct usual *usual)
{
	return is_unusual_answer(worst, total_ns, usual) ||
	       usual->asleep_ns - total_ns >= total_ns / PARKED_DIVISOR;
}

const struct work_kind work_slow_answer = {
	.name = "wait",
	.verb = "waited",
	.noun = "waits there",
	.usual = usual_at_site,
	.path_shows_stall = path_shows_stall,
	.is_unusual = is_unusual_answer,
	.inferred = "that it was waiting for an answer",
};

const struct work_kind work_likely_lock = {
	.name = "wait",
	.verb = "blocked",
	.noun = "waits there",
	.heat_map = "lock",
	.usual = usual_at_site,
	.path_shows_stall = path_shows_stall,
	.is_unusual = is_unusual_lock,
};
