#include "analyze/stalls/candidates.h"

#include "analyze/model/pairing.h"
#include "analyze/model/spans/spans.h"
#include "analyze/stalls/blocked_calls.h"
#include "analyze/stalls/voluntary.h"
#include "analyze/trace/symbolizer.h"
#include "common/pattern.h"

enum {
	TIMER_SHARE_DIVISOR = 4
};

/* A thread's latest sleep that may be a stall. It is offered with the wait for the CPU after it. */
struct long_sleep {
	int64_t start_ns, end_ns; /* at first 0 to 0 */
	enum stall_kind kind;
	bool in_call;
};

struct candidates {
	struct run *run;
	const struct walker *walker;
	struct candidate_queue *queue;
	struct candidate_counts *counts;
	const struct syscalls *syscalls;
	struct blocked_calls *blocked_calls;
	struct spans *spans;         /* may be NULL */
	const struct timers *timers; /* likewise */
	struct pairing reported_spans;
	struct task_slot wait_stats, long_sleeps;
};

static inline struct long_sleep *long_sleep_of(const struct candidates *self,
					       const struct task *task)
{
	return task_slot(task, self->long_sleeps);
}

static bool may_be_stall(const struct candidates *self, const struct interval *sleep,
			 enum stall_kind *kind)
{
	if (self->queue->selection->at.given && self->run->filter.by_identity) {
		*kind = STALL_ASKED_FOR;
		return true;
	}
	return sleep_may_be_stall(self->walker, task_slot(sleep->task, self->wait_stats), sleep,
				  syscalls_current(self->syscalls, sleep->task), kind);
}

/* The thread's long sleep, up to END_NS. LAST is that sleep, or the wait for the CPU after it. */
static void offer_sleep(struct candidates *self, const struct interval *last, int64_t end_ns)
{
	const struct long_sleep *sleep = long_sleep_of(self, last->task);
	struct candidate candidate = {
		.start_ns = sleep->start_ns,
		.end_ns = end_ns,
		.kind = sleep->kind,
		.site = last->stack,
	};

	if (sleep->in_call)
		blocked_calls_hold(self->blocked_calls, last->task, last->cpu, candidate);
	else
		candidate_queue_offer(self->queue, last->task, last->cpu, candidate);
}

/* That is how a deadline thread waits for its next period. */
static bool has_yielded(const struct candidates *self, const struct interval *wait)
{
	if (likely(wait->task->prio != DEADLINE_PRIO) || !wait->preempted)
		return false;

	const struct call *call = syscalls_current(self->syscalls, wait->task);
	bool yields = call && strcmp(call->type->name, "sched_yield") == 0;

	for (uint32_t i = 0; wait->stack && i < wait->stack->depth && !yields; i++)
		yields = strstr(frame_locate(wait->stack->frames[i]).name, "sched_yield");
	return yields;
}

/* An ordinary thread's timer is only worth telling of if it adds much to the wait. */
static const struct timer_expiry *timer_before(const struct candidates *self,
					       const struct interval *wait)
{
	const struct timer_expiry *timer = timers_before(self->timers, wait);

	return timer && (prio_is_real_time(wait->task->prio) ||
			 wait->start_ns - timer->due_ns >
				 (wait->end_ns - wait->start_ns) / TIMER_SHARE_DIVISOR)
		       ? timer
		       : NULL;
}

static bool offer_cpu_wait(struct candidates *self, const struct interval *wait, bool unfinished)
{
	if (has_yielded(self, wait))
		return false;
	return candidate_queue_offer(self->queue, wait->task, wait->cpu,
				     (struct candidate){ .start_ns = wait->start_ns,
							 .end_ns = wait->end_ns,
							 .kind = STALL_RUNNABLE,
							 .was_computing = wait->preempted,
							 .unfinished = unfinished });
}

static void note_outlier(struct candidates *self, const struct interval *sleep)
{
	struct outlier *largest = &self->counts->outlier;
	int64_t duration_ns = sleep->end_ns - sleep->start_ns;

	if (duration_ns <= largest->end_ns - largest->start_ns || !task_is_target(sleep->task) ||
	    !filter_selects(&self->run->filter, sleep->task, sleep->cpu, sleep->start_ns,
			    sleep->end_ns))
		return;

	int64_t usual_ns =
		outlier_usual_ns(self->walker, task_slot(sleep->task, self->wait_stats), sleep);

	if (usual_ns)
		*largest = (struct outlier){ snapshot_of(sleep->task), sleep->start_ns,
					     sleep->end_ns, .usual_ns = usual_ns };
}

static void take_sleep(void *context, const struct interval *sleep)
{
	struct candidates *self = context;
	bool blocked = sleep->state == TASK_BLOCKED;
	enum stall_kind kind;

	if (unlikely(sleep->damaged)) {
		if (blocked)
			run_accepts(self->run, sleep);
		return;
	}

	bool in_call = blocked && blocked_calls_add(self->blocked_calls, sleep);

	if (likely(sleep->end_ns - sleep->start_ns < self->queue->shortest_real_time_ns))
		return;
	note_outlier(self, sleep);
	if (!may_be_stall(self, sleep, &kind))
		return;
	*long_sleep_of(self, sleep->task) =
		(struct long_sleep){ sleep->start_ns, sleep->end_ns, kind, in_call };
	if (sleep->wake.source == WAKE_UNSEEN)
		offer_sleep(self, sleep, sleep->end_ns);
}

/* The wait for the CPU is a part of a longer sleep before it, if that one is sure to be a stall. */
static void offer_sleep_and_wait(struct candidates *self, const struct long_sleep *sleep,
				 const struct interval *wait)
{
	if (sleep->end_ns - sleep->start_ns <= wait->end_ns - wait->start_ns) {
		offer_cpu_wait(self, wait, false);
	} else if (sleep->in_call) {
		offer_sleep(self, wait,
			    offer_cpu_wait(self, wait, false) ? wait->start_ns : wait->end_ns);
	} else {
		offer_sleep(self, wait, wait->end_ns);
		if (sleep->kind == STALL_SLOW_ANSWER)
			offer_cpu_wait(self, wait, false);
	}
}

/* With --at, any sleep may be a stall, but from its timer's expiry on it is the timer's. */
static bool is_about_sleep(const struct candidates *self, const struct long_sleep *sleep,
			   const struct timer_expiry *timer)
{
	return sleep->kind != STALL_ASKED_FOR ||
	       time_option_resolve(&self->queue->selection->at, self->run->trace->start_ns, -1) <
		       timer->due_ns;
}

static void take_cpu_wait(void *context, const struct interval *wait)
{
	struct candidates *self = context;
	const struct long_sleep *sleep = long_sleep_of(self, wait->task);
	const struct timer_expiry *timer = timer_before(self, wait);

	if (unlikely(!self->counts->saw_selected))
		self->counts->saw_selected =
			filter_where(&self->run->filter, wait->task, wait->cpu);
	self->counts->cpu_waits++;
	if (unlikely(wait->damaged))
		run_accepts(self->run, wait);
	else if (timer && !(sleep->end_ns == wait->start_ns && is_about_sleep(self, sleep, timer)))
		candidate_queue_offer(self->queue, wait->task, wait->cpu,
				      (struct candidate){ .start_ns = timer->due_ns,
							  .end_ns = wait->end_ns,
							  .kind = STALL_TIMER,
							  .timer = *timer });
	else if (unlikely(sleep->end_ns == wait->start_ns && !wait->preempted))
		offer_sleep_and_wait(self, sleep, wait);
	else if (unlikely(wait->end_ns - wait->start_ns >= self->queue->shortest_real_time_ns))
		offer_cpu_wait(self, wait, false);
}

/* The model is between two states here, but the history already has the one that ended. */
static void take_running(void *context, const struct interval *running)
{
	struct candidates *self = context;

	if (unlikely(running->end_ns >= self->queue->due_ns))
		candidate_queue_drain(self->queue, running->end_ns);
}

static void take_episode(void *context, const struct episode *episode)
{
	struct candidates *self = context;
	struct task *task = model_find(self->run->model, episode->victim);
	int64_t now_ns = self->run->report->period_end_ns;
	bool unfinished = episode->end_ns == EPISODE_UNFINISHED ||
			  (self->run->is_last && episode->next_try_ns > now_ns);

	if (!task || (unfinished && task->state == TASK_DEAD))
		return;
	candidate_queue_offer(
		self->queue, task, task->cpu,
		(struct candidate){
			.start_ns = episode->start_ns,
			.end_ns = episode->end_ns == EPISODE_UNFINISHED ? now_ns : episode->end_ns,
			.kind = kind_of_episode(episode),
			.unfinished = unfinished,
		});
}

/* Only /proc says that a thread was blocked or stopped from the start, and only of then. */
static void offer_first_sleep(struct candidates *self, const struct interval *unknown,
			      bool unfinished)
{
	struct past_interval sleep =
		history_of_task(self->walker->history, unknown->task, unknown->start_ns);

	if ((sleep.state == TASK_BLOCKED || sleep.stopped) &&
	    (task_is_target(unknown->task) || self->run->filter.by_identity))
		candidate_queue_offer(self->queue, unknown->task, unknown->cpu,
				      (struct candidate){ .start_ns = unknown->start_ns,
							  .end_ns = unknown->end_ns,
							  .kind = STALL_BLOCKED,
							  .unfinished = unfinished });
}

static void take_unknown(void *context, const struct interval *unknown)
{
	struct candidates *self = context;

	if (model_slept_from_start(self->run->model, unknown))
		offer_first_sleep(self, unknown, false);
}

static void take_span(void *context, const struct span *span)
{
	struct candidates *self = context;

	if (!span->task || !pattern_matches(self->queue->selection->span, span->name))
		return;
	self->counts->spans++;
	candidate_queue_offer(self->queue, span->task, span->cpu,
			      (struct candidate){ .start_ns = span->start_ns,
						  .end_ns = span->end_ns,
						  .kind = STALL_SPAN,
						  .span = span->name });
}

/* A thread that hangs until the trace ends may be the very reason for the trace. */
static void take_unfinished(void *context, const struct interval *open)
{
	struct candidates *self = context;
	enum stall_kind kind;

	if (open->damaged)
		return;
	if (open->state == TASK_RUNNABLE)
		offer_cpu_wait(self, open, true);
	else if (open->state == TASK_UNKNOWN)
		offer_first_sleep(self, open, true);
	else if (open->state >= TASK_SLEEPING && may_be_stall(self, open, &kind))
		candidate_queue_offer(self->queue, open->task, open->cpu,
				      (struct candidate){ .start_ns = open->start_ns,
							  .end_ns = open->end_ns,
							  .kind = kind,
							  .unfinished = true });
}

void candidates_end_period(struct candidates *self)
{
	struct run *run = self->run;

	if (run->is_last) {
		blocked_calls_finish(self->blocked_calls);
		tracks_visit_open(self->walker->tracks, take_episode, self);
		model_visit_open(run->model, run->report->period_end_ns, take_unfinished, self);
	}
	candidate_queue_drain(self->queue, INT64_MAX);
	if (self->spans)
		report_discard(run->report,
			       pairing_since(spans_pairing(self->spans), &self->reported_spans)
				       .across_gap);
}

struct candidates *candidates_new(struct candidate_queue *queue, const struct walker *walker,
				  struct task_slot wait_stats, struct candidate_counts *counts)
{
	struct candidates *self = xcalloc(1, sizeof(*self));
	struct model *model = walker->model;

	self->run = queue->run;
	self->walker = walker;
	self->queue = queue;
	self->counts = counts;
	self->wait_stats = wait_stats;
	self->long_sleeps = model_reserve(model, sizeof(struct long_sleep));
	self->syscalls = model_syscalls(model);
	self->timers = model_timers(model);
	self->blocked_calls = blocked_calls_new(queue, &counts->skipped);
	tracks_listen(walker->tracks, take_episode, self);
	if (queue->selection->span) {
		self->spans = model_spans(model);
		spans_listen(self->spans, take_span, self);
	}
	model_observe(model, &(struct observer){ self, .states = STATE(TASK_RUNNABLE),
						 .interval = take_cpu_wait, .free = free });
	model_observe(model, &(struct observer){
				     self, .states = STATE(TASK_SLEEPING) | STATE(TASK_BLOCKED),
				     .interval = take_sleep });
	model_observe(model, &(struct observer){ self, .states = STATE(TASK_RUNNING),
						 .interval = take_running });
	model_observe(model, &(struct observer){ self, .states = STATE(TASK_UNKNOWN),
						 .interval = take_unknown });
	return self;
}
