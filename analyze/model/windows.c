/*
 * A light recording has its detail in windows. Between them the model knows nothing, as in a gap,
 * and each begins with a listing of what the threads have been doing.
 */
#include "analyze/model/internal.h"

#include "analyze/model/subscriptions.h"

/* See docs/format.md. */
enum {
	SHED_CALLS = 1,
	SHED_INTERRUPTS = 2,
	SHED_SCHEDULER = 4,
	SHED_HOOKS = 8,
};

enum {
	/* For a follower, which asks only about the recent past. */
	MOST_SHED_TIMES = 1 << 16
};

/* The recorder turns events off and on one by one, so those in between are incomplete. */
static kind_set kinds_of(unsigned parts)
{
	return (parts & SHED_CALLS ? SYSCALL_KINDS | KIND(EVENT_PATH) : 0) |
	       (parts & SHED_INTERRUPTS ? IRQ_KINDS | KIND(EVENT_TIMER) : 0) |
	       (parts & SHED_SCHEDULER ? KIND(EVENT_SWITCH) | KIND(EVENT_WAKEUP) | KIND(EVENT_STACK)
				       : 0);
}

static void forget_interrupts(struct model *model)
{
	for (int number = 0; number < model->cpu_limit; number++) {
		struct cpu *cpu = &model->cpus[number];

		cpu->hardirq.open = cpu->softirq.open = false;
		cpu->pending_sender = 0;
		model->raises[number] = (struct raises){ 0 };
	}
}

static void cross_scheduler_edge(struct model *model, bool is_shed, int64_t time_ns)
{
	struct trace *trace = model->trace;

	model->shed_end_ns[GAP_ALL_EVENTS] = is_shed ? MAX_TIME_NS : time_ns;
	for (int cpu = 0; cpu < model->cpu_limit; cpu++) {
		states_vacate(model, cpu, time_ns);
		model->cpus[cpu].gap_end_ns =
			MAX(model->gap_end_ns[GAP_ALL_EVENTS], model->shed_end_ns[GAP_ALL_EVENTS]);
	}
	if (!is_shed) {
		trace->shed.at[trace->shed.count - 1].end_ns = time_ns;
		return;
	}
	if (trace->shed.count == MOST_SHED_TIMES) {
		trace->shed.count /= 2;
		memcpy(trace->shed.at + 1, vector_end(&trace->shed) + 1,
		       (trace->shed.count - 1) * sizeof(*trace->shed.at));
		trace->shed.at[0].end_ns = trace->shed.at[1].start_ns;
	}
	*vector_push(&trace->shed) = (struct shed_time){ time_ns, MAX_TIME_NS };
}

static void follow_watch(struct windows *windows, const struct event *event)
{
	int64_t until_ns = event_amount(event, "watched_until");

	if (until_ns == MAX_TIME_NS) {
		windows->watched_since_ns = event_amount(event, "watched_since");
	} else {
		windows->complete_since_ns = until_ns;
		windows->watched_since_ns = windows->first_shed_ns = MAX_TIME_NS;
	}
}

/* Their last switches are not in the trace. A thread that is born with such an id is a new task. */
static void bury_exited(struct model *model, int64_t time_ns)
{
	id_list *exited = &model->windows.exited;

	for (; exited->count; exited->count--) {
		struct task *task = model_find(model, exited->at[exited->count - 1]);

		if (task && task->state != TASK_DEAD && task->has_exited)
			states_vanish(model, task, time_ns);
	}
}

/* The first that a flight recording or a seek has may be about an earlier time. */
static void take_detail(void *context, int64_t time_ns, struct task *task,
			const struct event *event)
{
	struct model *model = context;
	struct windows *windows = &model->windows;
	unsigned parts = (unsigned)event_amount(event, "shed"), changed = parts ^ windows->parts;
	int64_t since_ns = MAX(MIN(event_amount(event, "since"), time_ns),
			       MAX(windows->edge_ns, model->trace->start_ns));

	(void)task;
	follow_watch(windows, event);
	model->has_late_stacks = true;
	bury_exited(model, time_ns);
	if (!changed)
		return;
	windows->shed_ns += windows->parts ? since_ns - windows->edge_ns : 0;
	windows->parts = parts;
	windows->edge_ns = since_ns;
	if (parts & SHED_CALLS)
		windows->first_shed_ns = MIN(windows->first_shed_ns, since_ns);
	model->shed_kinds = kinds_of(parts);
	windows->ever_shed_kinds |= model->shed_kinds;
	if (changed & (SHED_CALLS | SHED_SCHEDULER))
		model->shed_end_ns[GAP_SYSCALLS] =
			parts & (SHED_CALLS | SHED_SCHEDULER) ? MAX_TIME_NS : since_ns;
	if (changed & SHED_HOOKS)
		windows->counted_since_ns = parts & SHED_HOOKS ? MAX_TIME_NS : since_ns;
	if (changed & SHED_INTERRUPTS) {
		forget_interrupts(model);
		windows->timers_since_ns = parts & SHED_INTERRUPTS ? MAX_TIME_NS : since_ns;
	}
	if (changed & SHED_SCHEDULER)
		cross_scheduler_edge(model, parts & SHED_SCHEDULER, since_ns);
}

static void take_thread(void *context, int64_t time_ns, struct task *task,
			const struct event *event)
{
	static const uint8_t states[] = { TASK_RUNNING, TASK_RUNNABLE, TASK_SLEEPING, TASK_BLOCKED,
					  TASK_SLEEPING };
	struct model *model = context;
	int64_t state = event_amount(event, "state"), cpu = event_amount(event, "cpu");

	if (!task || task->state == TASK_DEAD || (model->windows.parts & SHED_SCHEDULER) ||
	    state >= (int64_t)ARRAY_SIZE(states) || cpu >= MAX_CPUS)
		return;
	/* A CPU's first event tells who runs there. */
	if (states[state] == TASK_RUNNING && !model->cpus[cpu].seen)
		return;
	states_list(model, task, time_ns,
		    &(struct interval){ .start_ns = MIN(event_amount(event, "since"), time_ns),
					.state = states[state],
					.stopped = state == ARRAY_SIZE(states) - 1,
					.cpu = (int16_t)cpu });
}

/* Other observers have yet to hear of it, so it is buried later. */
static void take_exit(void *context, int64_t time_ns, const struct event *event)
{
	struct model *model = context;
	struct task *task =
		model->windows.parts & SHED_SCHEDULER ? model_find(model, event->tid) : NULL;

	(void)time_ns;
	if (!task)
		return;
	task->has_exited = true;
	*vector_push(&model->windows.exited) = task->tid;
}

void model_follow_windows(struct model *model)
{
	if (!model->trace->has_windows)
		return;
	model_subscribe(model, "light/detail", take_detail, model);
	model_subscribe(model, "light/thread", take_thread, model);
	model_observe(model, &(struct observer){ model, KIND(EVENT_EXIT), .event = take_exit });
}

int64_t model_shed_ns(const struct model *model, int64_t end_ns)
{
	const struct windows *windows = &model->windows;

	return windows->shed_ns + (windows->parts ? MAX(end_ns - windows->edge_ns, 0) : 0);
}
