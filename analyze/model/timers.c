#include "analyze/model/timers.h"

#include "analyze/model/aging_map.h"
#include "analyze/model/pairing.h"

enum {
	CLOCKS = 4, /* monotonic, real time, boot time and TAI */
	TIMERS_PER_GENERATION = 1 << 17,
};

/* Clocks that are closer than this count as one. */
#define SAME_CLOCK_NS NS_PER_S
/* The clocks of other tracers drift against those of timers. */
#define OFFSET_LASTS_NS (100 * NS_PER_MS)
/* From a light recording's event to the scheduler's. */
#define WAKEUP_FOLLOWS_NS NS_PER_MS
/* A timer that is cancelled leaves no event. One that is this late is taken to be. */
#define CANCELLED_AFTER_NS (60 * NS_PER_S)
/* An expiry that is further off is on another clock, or stands for never. */
#define LONGEST_TIMEOUT_NS (NS_PER_S * 365 * 24 * 3600)

struct armed {
	int64_t set_ns; /* by the trace's clock; -1 once it has expired */
	int64_t earliest_ns, latest_ns;
};

/* An event comes a little after the time that it reports, so the least difference is the truest. */
struct clock {
	int64_t offset_ns, seen_ns;
};

/* The timer whose callback a CPU is in. */
struct callback {
	struct timer_wake wake;
	int32_t tid;
	uint8_t context;
	bool is_running;
};

struct thread_timer {
	int64_t left_cpu_ns; /* 0 if it has not run */
	struct timer_wake wake;
	bool is_pending;
};

struct timers {
	struct model *model;
	struct task_slot slot;
	struct aging_map armed; /* by the timer's id */
	struct clock clocks[CLOCKS];
	struct callback *callbacks; /* by CPU */
	bool saw_return;
	LISTENERS(timer_listener) listeners;
};

static bool may_expire(const struct armed *armed, int64_t offset_ns, int64_t time_ns)
{
	int64_t due_ns = saturating_add(armed->latest_ns, offset_ns);

	return due_ns > time_ns - CANCELLED_AFTER_NS && due_ns < time_ns + LONGEST_TIMEOUT_NS;
}

/* Its start does not say which clock it is on, and on real time no timer may have expired yet. */
static bool is_over(const void *context, const void *value, int64_t time_ns)
{
	const struct timers *self = context;
	const struct armed *armed = value;
	bool is_pending = armed->set_ns > time_ns - CANCELLED_AFTER_NS ||
			  may_expire(armed, -self->model->trace->wall_clock_offset_ns, time_ns);

	for (size_t i = 0; i < CLOCKS; i++)
		is_pending |= may_expire(armed, self->clocks[i].offset_ns, time_ns);
	return armed->set_ns < 0 || !is_pending;
}

static void take_start(struct timers *self, int64_t time_ns, const struct event *event)
{
	struct armed *armed = aging_map_renew(&self->armed, event->timer.id, 0, sizeof(*armed));

	*armed = (struct armed){ time_ns, event->timer.earliest_ns, event->timer.latest_ns };
}

/* The trace's time for NOW_NS, which a timer's clock showed just before TIME_NS. */
static int64_t trace_time_of(struct timers *self, int64_t time_ns, int64_t now_ns)
{
	int64_t offset_ns = time_ns - now_ns;
	struct clock *clock = self->clocks, *oldest = clock;

	for (; clock < self->clocks + CLOCKS; clock++) {
		if (clock->seen_ns && offset_ns > clock->offset_ns - SAME_CLOCK_NS &&
		    offset_ns < clock->offset_ns + SAME_CLOCK_NS)
			break;
		oldest = clock->seen_ns < oldest->seen_ns ? clock : oldest;
	}
	if (clock == self->clocks + CLOCKS)
		*(clock = oldest) = (struct clock){ offset_ns, time_ns };
	if (offset_ns <= clock->offset_ns || time_ns - clock->seen_ns > OFFSET_LASTS_NS)
		*clock = (struct clock){ offset_ns, time_ns };
	return MAX(now_ns + clock->offset_ns, 0);
}

static struct timer_wake expire(struct timers *self, int64_t fired_ns, const struct event *event,
				const struct armed *armed)
{
	int64_t now_ns = event->timer.now_ns, late_ns = MAX(now_ns - armed->latest_ns, 0);

	return (struct timer_wake){
		.expiry = { MIN(MAX(fired_ns - late_ns, armed->set_ns), fired_ns), fired_ns,
			    .cpu = event->cpu,
			    .in_softirq = event->context == CONTEXT_SOFTIRQ ||
					  event->context == CONTEXT_TASK },
		.programmed_ns = armed->earliest_ns,
		.slack_ns = MAX(MIN(now_ns, armed->latest_ns) - armed->earliest_ns, 0),
		.was_overdue = armed->set_ns > fired_ns - late_ns,
		.damaged = armed->set_ns < MAX(self->model->gap_end_ns[GAP_ALL_EVENTS],
					       self->model->windows.timers_since_ns),
	};
}

/* One that is early has been set again, unseen. */
static void take_expiry(struct timers *self, int64_t time_ns, const struct event *event)
{
	struct armed *armed = aging_map_get(&self->armed, event->timer.id, 0);
	struct callback *callback = &self->callbacks[event->cpu];
	int64_t fired_ns = trace_time_of(self, time_ns, event->timer.now_ns);

	callback->is_running =
		armed && armed->set_ns >= 0 && armed->earliest_ns <= event->timer.now_ns;
	if (callback->is_running)
		*callback = (struct callback){ expire(self, fired_ns, event, armed), event->tid,
					       event->context, true };
	if (armed)
		armed->set_ns = -1;
}

static void finish(struct timers *self, struct thread_timer *thread, int64_t running_ns)
{
	thread->is_pending = false;
	thread->wake.running_ns = MAX(running_ns, thread->wake.expiry.woken_ns);
	thread->wake.cpu = thread->wake.task->cpu;
	listeners_call(&self->listeners, &thread->wake);
}

/* A thread that had not left its CPU yet just goes on. */
static void wake_thread(struct timers *self, int32_t tid, struct timer_wake wake, int64_t time_ns)
{
	if (!(wake.task = model_find(self->model, tid)))
		return;

	struct thread_timer *thread = task_slot(wake.task, self->slot);

	/* On PREEMPT_RT it can overtake the callback, wait for its lock and be woken again. */
	if (thread->wake.task && thread->wake.programmed_ns == wake.programmed_ns)
		return;
	/* An interval timer is set beforehand, and can fire late, as in a starved softirq thread.
	 */
	wake.was_overdue |=
		wake.task->state == TASK_RUNNING || thread->left_cpu_ns > wake.expiry.due_ns;
	wake.expiry.woken_ns = MAX(time_ns, wake.expiry.fired_ns);
	thread->wake = wake;
	thread->is_pending = true;
	if (wake.task->state == TASK_RUNNING)
		finish(self, thread, time_ns);
}

static void take_run(void *context, const struct interval *run)
{
	struct thread_timer *thread = task_slot(run->task, ((struct timers *)context)->slot);

	thread->left_cpu_ns = run->end_ns;
}

/* It does not say when the timer was set, which may have been after it was due. */
static void take_light_wake(struct timers *self, int64_t time_ns, const struct event *event)
{
	const struct task *task = model_find(self->model, event->timer.wakee);
	int64_t fired_ns = trace_time_of(self, time_ns, event->timer.now_ns);

	if (!task)
		return;

	const struct thread_timer *thread = task_slot(task, self->slot);
	int64_t set_ns = task->state == TASK_RUNNING ? fired_ns : thread->left_cpu_ns;
	const struct armed armed = { MAX(self->model->gap_end_ns[GAP_ALL_EVENTS], set_ns),
				     event->timer.earliest_ns, event->timer.latest_ns };

	wake_thread(self, task->tid, expire(self, fired_ns, event, &armed), time_ns);
}

static void take_timer(void *context, int64_t time_ns, const struct event *event)
{
	struct timers *self = context;

	if (event->timer.step == TIMER_START) {
		take_start(self, time_ns, event);
	} else if (event->timer.step == TIMER_EXPIRE) {
		take_expiry(self, time_ns, event);
	} else if (event->timer.step == TIMER_RETURN) {
		self->callbacks[event->cpu].is_running = false;
		self->saw_return = true;
	} else {
		take_light_wake(self, time_ns, event);
	}
}

/* On PREEMPT_RT a callback can be preempted, and others then wake threads on its CPU. */
static void take_wakeup(void *context, int64_t time_ns, const struct event *event)
{
	struct timers *self = context;
	struct callback *callback = &self->callbacks[event->cpu];

	if (likely(!callback->is_running) ||
	    callback->wake.expiry.fired_ns < self->model->windows.timers_since_ns ||
	    callback->tid != event->tid || callback->context != event->context ||
	    event->wakeup.step != (self->model->has_waking ? WAKEUP_WAKING : WAKEUP_WOKEN))
		return;
	callback->is_running = self->saw_return;
	wake_thread(self, event->wakeup.tid, callback->wake, time_ns);
}

static void take_wait(void *context, const struct interval *wait)
{
	struct timers *self = context;
	struct thread_timer *thread = task_slot(wait->task, self->slot);
	struct timer_expiry *expiry = &thread->wake.expiry;

	if (likely(!thread->is_pending))
		return;
	thread->wake.damaged |=
		wait->damaged || wait->start_ns > expiry->woken_ns + WAKEUP_FOLLOWS_NS;
	if (!wait->preempted)
		expiry->woken_ns = MAX(wait->start_ns, expiry->fired_ns);
	finish(self, thread, wait->end_ns);
}

static void free_timers(void *context)
{
	struct timers *self = context;

	aging_map_free(&self->armed);
	sparse_free(self->callbacks, MAX_CPUS * sizeof(*self->callbacks));
	free(self->listeners.at);
	free(self);
}

static void *create(struct model *model)
{
	struct timers *self = xcalloc(1, sizeof(*self));

	self->model = model;
	self->armed = (struct aging_map){ model, TIMERS_PER_GENERATION, is_over, self,
					  .free_value = free };
	self->slot = model_reserve(model, sizeof(struct thread_timer));
	self->callbacks = sparse_new(MAX_CPUS * sizeof(*self->callbacks));
	model_observe(model,
		      &(struct observer){ self, KIND(EVENT_TIMER), take_timer, STATE(TASK_RUNNABLE),
					  take_wait, .free = free_timers });
	model_observe(model, &(struct observer){ self, KIND(EVENT_WAKEUP), take_wakeup,
						 STATE(TASK_RUNNING), .interval = take_run });
	return self;
}

struct timers *model_timers(struct model *model)
{
	const struct trace *trace = model->trace;

	return !trace->declares_kinds || (trace->kinds & KIND(EVENT_TIMER))
		       ? model_tracker(model, create)
		       : NULL;
}

void timers_listen(struct timers *timers, timer_listener *listener, void *context)
{
	listeners_add(&timers->listeners, listener, context);
}

const struct timer_expiry *timers_before(const struct timers *timers, const struct interval *wait)
{
	const struct thread_timer *thread = timers ? task_slot(wait->task, timers->slot) : NULL;

	return thread && thread->wake.task && !thread->is_pending && !thread->wake.damaged &&
			       thread->wake.running_ns == wait->end_ns && !wait->preempted
		       ? &thread->wake.expiry
		       : NULL;
}
