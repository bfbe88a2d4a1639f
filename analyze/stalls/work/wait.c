/* A bare wait: time outside any known work in which a thread may not have chosen to wait. */
#include "analyze/stalls/causes/causes.h"
#include "analyze/stalls/path/critical_path.h"
#include "analyze/stalls/path/timer_path.h"
#include "analyze/stalls/work/blocked_calls.h"
#include "analyze/stalls/work/inferred_wait.h"
#include "analyze/trace/symbolizer.h"

enum {
	TIMER_SHARE_DIVISOR = 4
};

#define CHOSEN_WAITS                                                                               \
	(WAIT_CLASS(WAIT_TIMER) | WAIT_CLASS(WAIT_ACCEPT) | WAIT_CLASS(WAIT_TERMINAL) |            \
	 WAIT_CLASS(WAIT_CHILD) | WAIT_CLASS(WAIT_SIGNAL) | WAIT_CLASS(WAIT_IDLE_KERNEL_THREAD))

/* A thread's latest sleep that may be a stall. It is offered with the wait for the CPU after it. */
struct long_sleep {
	int64_t start_ns, end_ns; /* at first 0 to 0 */
	const struct work_kind *kind;
	bool in_call;
};

struct waits {
	struct finder *finder;
	struct run *run;
	const struct syscalls *syscalls;
	struct blocked_calls *blocked_calls;
	const struct timers *timers; /* may be NULL */
	struct task_slot long_sleeps;
};

static struct usual usual_for_cpu(const struct finder *finder, const struct task *task,
				  const struct work *work)
{
	(void)work;
	return (struct usual){ .count = wait_stats_of(finder, task)->cpu_waits };
}

static void walk_timer(struct walker *walker, struct task *task, struct work *work)
{
	timer_path_add(walker, task, &work->timer);
	critical_path_add(walker, task, -1, work->timer.woken_ns, work->end_ns);
}

static const struct work_kind work_cpu_wait = {
	.name = "wait",
	.verb = "waited for a CPU",
	.noun = "waits for a CPU",
	.heat_map = "runnable",
	.awaits_cpu = true,
	.usual = usual_for_cpu,
};

/* From when it was due, to the end of the wait for the CPU. */
static const struct work_kind work_timer = {
	.name = "timer",
	.verb = "ran",
	.object = " late for its timer",
	.noun = "waits for a CPU",
	.heat_map = "timer",
	.awaits_cpu = true,
	.walk = walk_timer,
	.usual = usual_for_cpu,
};

const struct work_kind work_block = { "wait", "blocked", .heat_map = "blocked" };
const struct work_kind work_lock = { "wait", "blocked", .noun = "waits there", .heat_map = "lock",
				     .usual = usual_at_site };
/* By an episode of a track. */
static const struct work_kind work_held_up = { "wait", .verb = "was held up" };
/* Any sleep at the time of --at. */
static const struct work_kind work_asked_for = { "wait", .verb = "waited" };

static inline struct long_sleep *long_sleep_of(const struct waits *self, const struct task *task)
{
	return task_slot(task, self->long_sleeps);
}

static const struct work_kind *kind_of_class(enum wait_class class)
{
	const struct cause *cause = cause_of_wait(class);

	return !cause ? NULL : cause == &cause_lock ? &work_lock : &work_block;
}

/* NULL for a sleep that was plainly chosen. */
static const struct work_kind *kind_of_sleep(const struct waits *self, const struct interval *sleep)
{
	const struct walker *walker = self->finder->walker;
	enum wait_class class = reasons_of_sleep(walker->reasons, sleep)->class;
	bool is_episode;
	enum futex_use use = futex_waits_use(walker->futex_waits, sleep->task, &is_episode);

	if (self->finder->selection->at.given && self->run->filter.by_identity)
		return &work_asked_for;
	if ((WAIT_CLASS(class) & CHOSEN_WAITS) || is_episode)
		return NULL;
	if (kind_of_class(class) || sleep->state == TASK_BLOCKED)
		return kind_of_class(class) ? kind_of_class(class) : &work_block;
	/* Some libraries' timed conditions have a mutex's arguments, and run out when idle. */
	if (futex_is_lock(use) &&
	    (sleep->wake.source == WAKE_TASK ||
	     !futex_call_of(syscalls_current(self->syscalls, sleep->task)).has_timeout))
		return &work_lock;
	return may_await_another(self->finder, sleep, class) ? &work_slow_answer : NULL;
}

static bool offer(const struct waits *self, const struct work_kind *kind,
		  const struct interval *wait, bool unfinished)
{
	return finder_offer(self->finder, wait->task, wait->cpu,
			    &(struct work){ kind, NULL, wait->start_ns, wait->end_ns,
					    .unfinished = unfinished,
					    .was_computing = kind->awaits_cpu && wait->preempted });
}

/* The thread's long sleep, up to END_NS. LAST is that sleep, or the wait for the CPU after it. */
static void offer_sleep(struct waits *self, const struct interval *last, int64_t end_ns)
{
	const struct long_sleep *sleep = long_sleep_of(self, last->task);
	struct work work = { sleep->kind, NULL, sleep->start_ns, end_ns, .site = last->stack };

	if (sleep->in_call)
		blocked_calls_hold(self->blocked_calls, last->task, last->cpu, &work);
	else
		finder_offer(self->finder, last->task, last->cpu, &work);
}

/* That is how a deadline thread waits for its next period. */
static bool has_yielded(const struct waits *self, const struct interval *wait)
{
	if (likely(wait->task->prio != DEADLINE_PRIO) || !wait->preempted)
		return false;

	const struct call *call = syscalls_current(self->syscalls, wait->task);
	bool yields = call && strcmp(call->type->name, "sched_yield") == 0;

	for (uint32_t i = 0; wait->stack && i < wait->stack->depth && !yields; i++)
		yields = strstr(frame_locate(wait->stack->frames[i]).name, "sched_yield");
	return yields;
}

static bool offer_cpu_wait(struct waits *self, const struct interval *wait, bool unfinished)
{
	return !has_yielded(self, wait) && offer(self, &work_cpu_wait, wait, unfinished);
}

/* An ordinary thread's timer is only worth telling of if it adds much to the wait. */
static const struct timer_expiry *timer_before(const struct waits *self,
					       const struct interval *wait)
{
	const struct timer_expiry *timer = timers_before(self->timers, wait);

	return timer && (prio_is_real_time(wait->task->prio) ||
			 wait->start_ns - timer->due_ns >
				 (wait->end_ns - wait->start_ns) / TIMER_SHARE_DIVISOR)
		       ? timer
		       : NULL;
}

static void take_sleep(void *context, const struct interval *sleep)
{
	struct waits *self = context;
	bool blocked = sleep->state == TASK_BLOCKED;
	const struct work_kind *kind;

	if (unlikely(sleep->damaged)) {
		if (blocked)
			run_accepts(self->run, sleep);
		return;
	}

	bool in_call = blocked && blocked_calls_add(self->blocked_calls, sleep);

	if (likely(sleep->end_ns - sleep->start_ns < self->finder->shortest_real_time_ns) ||
	    !(kind = kind_of_sleep(self, sleep)))
		return;
	*long_sleep_of(self, sleep->task) =
		(struct long_sleep){ sleep->start_ns, sleep->end_ns, kind, in_call };
	if (sleep->wake.source == WAKE_UNSEEN)
		offer_sleep(self, sleep, sleep->end_ns);
}

/* The wait for the CPU is a part of a longer sleep before it, if that one is sure to be a stall. */
static void offer_sleep_and_wait(struct waits *self, const struct long_sleep *sleep,
				 const struct interval *wait)
{
	if (sleep->end_ns - sleep->start_ns <= wait->end_ns - wait->start_ns) {
		offer_cpu_wait(self, wait, false);
	} else if (sleep->in_call) {
		offer_sleep(self, wait,
			    offer_cpu_wait(self, wait, false) ? wait->start_ns : wait->end_ns);
	} else {
		offer_sleep(self, wait, wait->end_ns);
		if (sleep->kind == &work_slow_answer)
			offer_cpu_wait(self, wait, false);
	}
}

/* With --at, any sleep may be a stall, but from its timer's expiry on it is the timer's. */
static bool is_about_sleep(const struct waits *self, const struct long_sleep *sleep,
			   const struct timer_expiry *timer)
{
	return sleep->kind != &work_asked_for || finder_at_ns(self->finder) < timer->due_ns;
}

static void take_cpu_wait(void *context, const struct interval *wait)
{
	struct waits *self = context;
	const struct long_sleep *sleep = long_sleep_of(self, wait->task);
	const struct timer_expiry *timer = timer_before(self, wait);

	if (unlikely(!self->finder->saw_selected))
		self->finder->saw_selected =
			filter_where(&self->run->filter, wait->task, wait->cpu);
	if (unlikely(wait->damaged)) {
		run_accepts(self->run, wait);
		/* The sleep before it is known all the same. */
		if (sleep->end_ns == wait->start_ns && !wait->preempted)
			offer_sleep(self, wait, wait->start_ns);
		return;
	}
	if (timer && !(sleep->end_ns == wait->start_ns && is_about_sleep(self, sleep, timer)))
		finder_offer(self->finder, wait->task, wait->cpu,
			     &(struct work){ &work_timer, NULL, timer->due_ns, wait->end_ns,
					     .timer = *timer });
	else if (unlikely(sleep->end_ns == wait->start_ns && !wait->preempted))
		offer_sleep_and_wait(self, sleep, wait);
	else if (unlikely(wait->end_ns - wait->start_ns >= self->finder->shortest_real_time_ns))
		offer_cpu_wait(self, wait, false);
}

static void take_episode(void *context, const struct episode *episode)
{
	struct waits *self = context;
	struct task *task = model_find(self->run->model, episode->victim);
	int64_t now_ns = self->run->report->period_end_ns;
	bool is_open = episode->end_ns == EPISODE_UNFINISHED;
	bool unfinished = is_open || (self->run->is_last && episode->next_try_ns > now_ns);
	const struct work_kind *kind =
		episode->type ? &work_held_up : kind_of_class(episode->class);

	if (!kind)
		kind = episode->futex_use == FUTEX_USE_MUTEX ? &work_lock : &work_likely_lock;
	if (task && !(unfinished && task->state == TASK_DEAD))
		finder_offer(self->finder, task, task->cpu,
			     &(struct work){ kind, NULL, episode->start_ns,
					     is_open ? now_ns : episode->end_ns,
					     .unfinished = unfinished });
}

/* Only /proc says that a thread was blocked or stopped from the start, and only of then. */
static void offer_first_sleep(struct waits *self, const struct interval *unknown, bool unfinished)
{
	struct past_interval sleep =
		history_of_task(self->finder->walker->history, unknown->task, unknown->start_ns);

	if ((sleep.state == TASK_BLOCKED || (sleep.state == TASK_SLEEPING && sleep.stopped)) &&
	    (task_is_target(unknown->task) || self->run->filter.by_identity))
		offer(self, &work_block, unknown, unfinished);
}

static void take_unknown(void *context, const struct interval *unknown)
{
	struct waits *self = context;

	if (model_slept_from_start(self->run->model, unknown))
		offer_first_sleep(self, unknown, false);
}

/* A thread that hangs until the trace ends may be the very reason for the trace. */
static void take_unfinished(void *context, const struct interval *open)
{
	struct waits *self = context;
	const struct work_kind *kind;

	if (open->damaged)
		return;
	if (open->state == TASK_RUNNABLE)
		offer_cpu_wait(self, open, true);
	else if (open->state == TASK_UNKNOWN)
		offer_first_sleep(self, open, true);
	else if (open->state >= TASK_SLEEPING && (kind = kind_of_sleep(self, open)))
		offer(self, kind, open, true);
}

static void end_period(void *context, bool is_last)
{
	struct waits *self = context;

	if (!is_last)
		return;
	blocked_calls_finish(self->blocked_calls);
	tracks_visit_open(self->finder->walker->tracks, take_episode, self);
	model_visit_open(self->run->model, self->run->report->period_end_ns, take_unfinished, self);
}

void find_waits(struct finder *finder)
{
	struct waits *self = xmalloc(sizeof(*self));
	struct model *model = finder->run->model;

	self->finder = finder;
	self->run = finder->run;
	self->long_sleeps = model_reserve(model, sizeof(struct long_sleep));
	self->syscalls = model_syscalls(model);
	self->timers = model_timers(model);
	self->blocked_calls = blocked_calls_new(finder);
	tracks_listen(finder->walker->tracks, take_episode, self);
	listeners_add(&finder->period_listeners, end_period, self);
	model_observe(model, &(struct observer){ self, .states = STATE(TASK_RUNNABLE),
						 .interval = take_cpu_wait, .free = free });
	model_observe(model, &(struct observer){
				     self, .states = STATE(TASK_SLEEPING) | STATE(TASK_BLOCKED),
				     .interval = take_sleep });
	model_observe(model, &(struct observer){ self, .states = STATE(TASK_UNKNOWN),
						 .interval = take_unknown });
}
