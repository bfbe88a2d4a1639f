/* The state machine of a thread. docs/reports.md states its rules for users. */
#include "analyze/model/internal.h"

#include "analyze/trace/symbolizer.h"

#define LISTING_ERROR_NS NS_PER_MS

static inline bool is_asleep(const struct task *task)
{
	return task->state == TASK_SLEEPING || task->state == TASK_BLOCKED;
}

/*
 * Off its CPU, a thread could have been woken from, or have run on, any CPU that lost events.
 * A running thread is not affected: a gap on its own CPU ends the interval.
 */
static inline bool may_have_missed(const struct model *model, const struct task *task,
				   int64_t since_ns)
{
	return task->doubtful || !model_knows_since(model, task, since_ns) ||
	       (unlikely(model->elusive) && model->elusive[task->tid]);
}

static COLD void note_hole(struct model *model, int cpu, int64_t start_ns, int64_t end_ns)
{
	model->trace->lacks_switches = true;
	model->holes.count++;
	model->holes.total_ns = saturating_add(model->holes.total_ns, MAX(end_ns - start_ns, 0));
	cpuset_add(&model->holes.cpus, cpu);
}

static inline struct interval interval_of(const struct model *model, struct task *task,
					  enum task_state state, int64_t start_ns, int64_t end_ns)
{
	return (struct interval){
		.task = task,
		.start_ns = start_ns,
		.end_ns = end_ns,
		.state = (uint8_t)state,
		.damaged = end_ns < start_ns ||
			   (state > TASK_RUNNING && may_have_missed(model, task, start_ns)),
		.preempted = task->preempted,
		.stopped = task->stopped,
		.cpu = task->cpu,
		.wake = task->wake,
		.stack = task->stack,
	};
}

static inline void emit(const struct model *model, struct task *task, enum task_state state,
			int64_t start_ns, int64_t end_ns, bool damaged)
{
	if (!model->listeners[state].count)
		return;

	__auto_type listener = model->listeners[state].at;
	__auto_type end = listener + model->listeners[state].count;
	struct interval interval = interval_of(model, task, state, start_ns, end_ns);

	interval.damaged |= damaged;
	do
		listener->call(listener->context, &interval);
	while (++listener < end);
}

static COLD void release_held_sleep(const struct model *model, struct task *task)
{
	emit(model, task, task->held_state, task->held_since_ns, task->since_ns, false);
	task->held_state = TASK_UNKNOWN;
}

/* STATE is the task's. Where it is a constant, most of this folds away. */
static inline void leave_known_state(const struct model *model, struct task *task,
				     enum task_state state, int64_t time_ns, bool damaged)
{
	if (unlikely(task->held_state))
		release_held_sleep(model, task);
	if (likely(state < TASK_STATES))
		emit(model, task, state, task->since_ns, time_ns, damaged);
	task->since_ns = time_ns;
	task->doubtful = false;
}

/* Ends the present interval. DAMAGED says that its true end was not seen. */
static inline void leave_state(const struct model *model, struct task *task, int64_t time_ns,
			       bool damaged)
{
	leave_known_state(model, task, task->state, time_ns, damaged);
}

/* From here on, nothing is known about who is on the CPU. */
static __attribute__((noinline)) void vacate_cpu(struct model *model, int number, int64_t time_ns,
						 bool damaged)
{
	struct cpu *cpu = &model->cpus[number];

	if (cpu->current) {
		leave_state(model, cpu->current, time_ns, damaged);
		cpu->current->state = TASK_UNKNOWN;
	}
	if (cpu->idle && !damaged)
		listeners_call(&model->idle_listeners, number, cpu->since_ns, time_ns);
	cpu->current = NULL;
	cpu->idle = false;
	cpu->since_ns = time_ns;
}

/* Ends whatever TASK was thought to be doing, since it turns out to be running or gone. */
static void correct_state(struct model *model, struct task *task, int64_t time_ns)
{
	if (task->state == TASK_RUNNING)
		vacate_cpu(model, task->cpu, time_ns, true);
	else
		leave_state(model, task, time_ns, task->state != TASK_UNKNOWN);
}

static inline void start_running(struct model *model, struct task *task, int cpu, int64_t time_ns)
{
	struct cpu *state = &model->cpus[cpu];

	state->current = task;
	state->idle = !task;
	state->since_ns = time_ns;
	if (task) {
		task->state = TASK_RUNNING;
		task->cpu = (int16_t)cpu;
		task->raced = false;
	}
}

void states_discover(struct model *model, int cpu, int32_t tid, int64_t time_ns)
{
	const struct cpu *state = &model->cpus[cpu];
	/* There has been no switch here since the trace began, or the CPU was last unknown. */
	int64_t since_ns = MAX(MAX(model->trace->start_ns, state->gap_end_ns), state->since_ns);
	struct task *task = tid ? tasks_get(model, tid) : NULL;

	/* Other tools do not say when they began to record each CPU. */
	if (since_ns > time_ns || (task && !model->trace->has_totals))
		since_ns = time_ns;
	if (!task) {
		start_running(model, NULL, cpu, since_ns);
		return;
	}

	bool woken_while_running = task->state == TASK_RUNNABLE && !task->preempted &&
				   task->cpu < 0 && state->gap_end_ns <= task->since_ns &&
				   state->since_ns <= task->since_ns;

	since_ns = MAX(since_ns, task->since_ns);
	if (!woken_while_running)
		correct_state(model, task, since_ns);
	start_running(model, task, cpu, since_ns);
	task->raced = woken_while_running;
}

void states_vanish(struct model *model, struct task *task, int64_t time_ns)
{
	correct_state(model, task, time_ns);
	tasks_bury(model, task);
}

/* Up to three events announce one birth. */
struct task *states_birth(struct model *model, int32_t tid, int64_t time_ns)
{
	struct task *task = model->by_tid[tid];

	if (task && task->state == TASK_UNBORN)
		return task;
	/* A scan of /proc may have listed it. Any other holder of the id has died unseen. */
	if (!task || task->state != TASK_UNKNOWN || task->cpu >= 0) {
		if (task && task->state != TASK_DEAD)
			states_vanish(model, task, time_ns);
		task = tasks_create(model, tid, true);
	}
	task->state = TASK_UNBORN;
	task->since_ns = task->born_ns = time_ns;
	return task;
}

static inline void switch_out(struct model *model, struct cpu *cpu, int64_t time_ns,
			      const struct event *event)
{
	static const uint8_t next_state[] = {
		[LEAVES_RUNNABLE] = TASK_RUNNABLE, [LEAVES_SLEEPING] = TASK_SLEEPING,
		[LEAVES_STOPPED] = TASK_SLEEPING,  [LEAVES_BLOCKED] = TASK_BLOCKED,
		[LEAVES_DEAD] = TASK_DEAD,
	};
	struct task *task = cpu->current;

	task_rename(task, &event->sched_switch.prev_comm);
	task->prio = event->sched_switch.prev_prio;
	leave_known_state(model, task, TASK_RUNNING, time_ns, false);
	task->state = next_state[event->sched_switch.leaving];
	task->preempted = task->state == TASK_RUNNABLE;
	task->stopped = event->sched_switch.leaving == LEAVES_STOPPED;
	task->stack = NULL;
	cpu->awaits_stack = task->tid;
	if (unlikely(task->state == TASK_DEAD))
		tasks_bury(model, task);
}

/* TASK is switched in, but was not seen to be runnable. */
static COLD void skip_to_running(struct model *model, struct task *task, int64_t time_ns)
{
	bool has_wakeups = model->trace->kinds & KIND(EVENT_WAKEUP);

	if (!is_asleep(task)) {
		correct_state(model, task, time_ns);
		return;
	}

	bool hides_wakeups = model->trace->has_unrecorded_cpus || model->elusive;

	/* The wakeup came just before it left its CPU, so it has been waiting ever since. */
	if (task->raced && !hides_wakeups) {
		task->state = TASK_RUNNABLE;
		leave_state(model, task, time_ns, false);
		return;
	}
	task->wake = (struct wake){ TID_UNKNOWN, -1, WAKE_UNSEEN };

	bool wakeup_lost = hides_wakeups || may_have_missed(model, task, task->since_ns);

	leave_state(model, task, time_ns, has_wakeups);
	/* There was a wait, of unknown length. */
	if (has_wakeups && wakeup_lost)
		emit(model, task, TASK_RUNNABLE, time_ns, time_ns, true);
}

void states_switch(struct model *model, int64_t time_ns, const struct event *event)
{
	struct cpu *cpu = &model->cpus[event->cpu];
	int32_t prev_tid = event->sched_switch.prev_tid, next_tid = event->sched_switch.next_tid;

	if (unlikely((cpu->current ? cpu->current->tid : 0) != prev_tid)) {
		/* A switch is missing although no loss was reported, as in a filtered trace. */
		note_hole(model, event->cpu, cpu->since_ns, time_ns);
		vacate_cpu(model, event->cpu, time_ns, true);
		states_discover(model, event->cpu, prev_tid, time_ns);
	}
	if (cpu->current)
		switch_out(model, cpu, time_ns, event);
	else if (model->idle_listeners.count)
		vacate_cpu(model, event->cpu, time_ns, false);

	struct task *next = next_tid ? tasks_get(model, next_tid) : NULL;

	if (next) {
		task_rename(next, &event->sched_switch.next_comm);
		next->prio = event->sched_switch.next_prio;
		if (next->state != TASK_RUNNING)
			next->cpu = event->cpu;
		if (likely(next->state == TASK_RUNNABLE))
			leave_known_state(model, next, TASK_RUNNABLE, time_ns, false);
		else
			skip_to_running(model, next, time_ns);
	}
	start_running(model, next, event->cpu, time_ns);
	if (!next)
		cpu->idle = !model->trace->hides_other_threads;
}

/* An interrupt's wakeup is never put down to the thread that happened to be interrupted. */
static inline struct wake wake_of(const struct model *model, const struct event *event)
{
	const struct cpu *cpu = &model->cpus[event->cpu];
	int32_t tid = event->tid != TID_UNKNOWN ? event->tid
		      : cpu->current            ? cpu->current->tid
		      : cpu->idle               ? 0
						: TID_UNKNOWN;
	enum context context = event->context;

	if (unlikely(context == CONTEXT_UNKNOWN))
		context = cpu->hardirq.open   ? CONTEXT_HARDIRQ
			  : cpu->softirq.open ? CONTEXT_SOFTIRQ
					      : CONTEXT_TASK;
	if (likely(context == CONTEXT_TASK && tid))
		return (struct wake){ tid, event->cpu, tid > 0 ? WAKE_TASK : WAKE_UNSEEN };
	/* A thread that delivers its own packet was not interrupted: it is the waker. */
	if (context == CONTEXT_SOFTIRQ && cpu->softirq.open && tid > 0 &&
	    cpu->softirq_sender == tid)
		return (struct wake){ tid, event->cpu, WAKE_TASK };
	if (context == CONTEXT_SOFTIRQ)
		return (struct wake){ cpu->softirq.open ? cpu->softirq_vector : IRQ_UNKNOWN,
				      event->cpu, WAKE_SOFTIRQ };
	return (struct wake){ !cpu->hardirq.open      ? IRQ_UNKNOWN
			      : cpu->hardirq_is_timer ? IRQ_LOCAL_TIMER
						      : cpu->hardirq_number,
			      event->cpu, WAKE_HARDIRQ };
}

struct wake model_origin(const struct model *model, const struct event *event)
{
	return wake_of(model, event);
}

/* True if the wait may have begun with an earlier wakeup that is missing from the trace. */
static bool follows_lost_wakeup(const struct model *model, const struct task *task,
				const struct event *event)
{
	return event->wakeup.step == WAKEUP_WOKEN && model->has_waking &&
	       task->state != TASK_UNBORN &&
	       model_gap_end(model, NULL, GAP_ALL_EVENTS) > task->since_ns;
}

/* TASK seems to be runnable already when EVENT wakes it. */
static bool has_slept_unseen(struct model *model, struct task *task, int64_t time_ns,
			     const struct event *event)
{
	int64_t gap_end_ns =
		MAX(model->gap_end_ns[GAP_ALL_EVENTS], model->shed_end_ns[GAP_ALL_EVENTS]);

	if (task->since_ns < gap_end_ns)
		return time_ns >= gap_end_ns && !follows_lost_wakeup(model, task, event);
	/* A thread that was preempted on its way to sleep can be woken, but not a woken one. */
	if (task->preempted || event->wakeup.step != WAKEUP_WAKING || time_ns == task->since_ns)
		return false;
	note_hole(model, event->cpu, task->since_ns, time_ns);
	task->doubtful = true;
	return true;
}

/*
 * Taking a stack is slow enough for a wakeup from another CPU to overtake it. Android's reason for
 * a block comes after the wakeup has begun.
 */
static inline bool may_get_stack(const struct model *model, const struct task *task)
{
	const struct trace *trace = model->trace;
	bool is_blocked = task->state == TASK_BLOCKED;

	if (task->doubtful)
		return false;
	if (trace->kinds & KIND(EVENT_STACK))
		return model->cpus[task->cpu].awaits_stack == task->tid &&
		       (!model->has_late_stacks || is_blocked);
	return is_blocked && (trace->kinds & KIND(EVENT_BLOCKED_REASON));
}

void states_wakeup(struct model *model, int64_t time_ns, const struct event *event)
{
	int32_t tid = event->wakeup.tid;

	if (unlikely(tid <= 0))
		return;

	struct task *task = unlikely(event->wakeup.step == WAKEUP_NEW)
				    ? states_birth(model, tid, time_ns)
				    : tasks_get(model, tid);

	model->has_waking |= event->wakeup.step == WAKEUP_WAKING;
	task_rename(task, &event->wakeup.comm);
	task->prio = event->wakeup.prio;
	if (unlikely(task->confined) && event->wakeup.target_cpu >= 0)
		task->confined = cpuset_has(&model->trace->recorded_cpus, event->wakeup.target_cpu);

	if (task->state == TASK_RUNNING) {
		task->raced = true;
		task->wake = wake_of(model, event);
		return;
	}

	bool doubtful = follows_lost_wakeup(model, task, event);

	if (task->state == TASK_RUNNABLE && !has_slept_unseen(model, task, time_ns, event))
		return;

	model->lacks_context |= event->context == CONTEXT_UNKNOWN;
	task->wake = wake_of(model, event);
	if (unlikely(is_asleep(task) && !task->stack && may_get_stack(model, task))) {
		task->held_state = task->state;
		task->held_since_ns = task->since_ns;
		task->since_ns = time_ns;
	} else {
		leave_state(model, task, time_ns, false);
	}
	task->state = TASK_RUNNABLE;
	task->preempted = false;
	task->doubtful = doubtful;
}

void states_stack(struct model *model, const struct event *event)
{
	struct cpu *cpu = &model->cpus[event->cpu];
	struct task *task =
		model_find(model, model->has_late_stacks ? event->tid : cpu->awaits_stack);

	if (model->has_late_stacks &&
	    (!task || (!is_asleep(task) && !task->held_state && cpu->awaits_stack != task->tid) ||
	     task->stack))
		return;
	if (!model->has_late_stacks || cpu->awaits_stack == event->tid)
		cpu->awaits_stack = 0;
	if (!task || (event->tid != task->tid && event->tid != TID_UNKNOWN))
		return;
	/* A report that ignores sleeps needs no symbols. */
	task->stack = model->listeners[TASK_SLEEPING].count || model->listeners[TASK_BLOCKED].count
			      ? stack_by_function(model->trace, event->stack)
			      : event->stack;
	if (task->held_state)
		release_held_sleep(model, task);
}

void states_blocked_reason(struct model *model, const struct event *event)
{
	struct task *task = model_find(model, event->blocked.tid);

	if (!task || task->stack ||
	    (task->state != TASK_BLOCKED && task->held_state != TASK_BLOCKED))
		return;
	task->stack = stack_by_function(model->trace, event->blocked.stack);
	if (task->held_state)
		release_held_sleep(model, task);
}

void states_gap(struct model *model, int64_t time_ns, const struct event *event)
{
	struct cpu *cpu = &model->cpus[event->cpu];
	int64_t end_ns = event->gap.end_ns;

	model->gap_end_ns[GAP_SYSCALLS] = MAX(model->gap_end_ns[GAP_SYSCALLS], end_ns);
	if (event->gap.scope == GAP_SYSCALLS)
		return;
	vacate_cpu(model, event->cpu, time_ns, false);
	model->gap_end_ns[GAP_ALL_EVENTS] = MAX(model->gap_end_ns[GAP_ALL_EVENTS], end_ns);
	cpu->gap_end_ns = MAX(cpu->gap_end_ns, end_ns);
	cpu->awaits_stack = 0;
	model->irq_pairing.across_gap += cpu->hardirq.open + cpu->softirq.open;
	cpu->hardirq.open = cpu->softirq.open = false;
}

void states_vacate(struct model *model, int cpu, int64_t time_ns)
{
	/* An edge that is told late cuts through what was thought to be known. */
	vacate_cpu(model, cpu, MAX(time_ns, model->cpus[cpu].since_ns), time_ns < model->now_ns);
	model->cpus[cpu].awaits_stack = 0;
}

void states_list(struct model *model, struct task *task, int64_t time_ns,
		 const struct interval *listed)
{
	bool goes_on = task->state == listed->state && task->stopped == listed->stopped &&
		       listed->start_ns <= task->since_ns + LISTING_ERROR_NS;

	if (task->state == TASK_RUNNING ||
	    (listed->state == TASK_RUNNING && model->cpus[listed->cpu].current))
		return;
	if (!goes_on) {
		int64_t shed_ns = model->trace->shed.count
					  ? vector_end(&model->trace->shed)[-1].start_ns
					  : time_ns;

		/* Only a thread that was not seen at all can have begun that before the last window
		 * closed. */
		correct_state(model, task,
			      MAX(MAX(listed->start_ns, task->since_ns),
				  task->state == TASK_UNKNOWN ? model->trace->start_ns : shed_ns));
		task->state = listed->state;
		task->preempted = listed->state == TASK_RUNNABLE;
		task->stopped = listed->stopped;
		task->cpu = listed->cpu;
		task->wake = (struct wake){ TID_UNKNOWN, -1, WAKE_UNSEEN };
		task->stack = NULL;
	}
	task->raced = false;
	task->listed_ns = time_ns;
	if (listed->state == TASK_RUNNING)
		start_running(model, task, listed->cpu, task->since_ns);
}

bool model_slept_from_start(const struct model *model, const struct interval *interval)
{
	return interval->state == TASK_UNKNOWN && !interval->damaged && interval->cpu < 0 &&
	       interval->wake.source != WAKE_UNSEEN &&
	       interval->start_ns == model->trace->start_ns &&
	       model_gap_end(model, interval->task, GAP_ALL_EVENTS) <= interval->start_ns;
}

bool model_open_interval(const struct model *model, struct task *task, int64_t end_ns,
			 struct interval *interval)
{
	if (task->state >= TASK_STATES)
		return false;
	*interval = interval_of(model, task, task->state, task->since_ns, end_ns);
	if (is_asleep(task))
		interval->wake = (struct wake){ TID_UNKNOWN, -1, WAKE_UNSEEN };
	return true;
}

void model_visit_open(const struct model *model, int64_t end_ns, interval_listener *visit,
		      void *self)
{
	for (int32_t tid = 1; tid < model->tid_limit; tid++) {
		struct task *task = model->by_tid[tid];
		struct interval interval;

		if (task && task->held_state)
			release_held_sleep(model, task);
		if (task && model_open_interval(model, task, end_ns, &interval))
			visit(self, &interval);
	}
}
