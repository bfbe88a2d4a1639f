#include "analyze/model/internal.h"

enum {
	TASKS_THAT_FIT_A_CACHE = 2048
};

struct model *model_new(struct trace *trace)
{
	struct model *model = xcalloc(1, sizeof(*model));

	model->trace = trace;
	model->task_size = sizeof(struct task);
	model->cpus = sparse_new(MAX_CPUS * sizeof(*model->cpus));
	model->raises = sparse_new(MAX_CPUS * sizeof(*model->raises));
	model->by_tid = sparse_new(MAX_TID * sizeof(*model->by_tid));
	model->has_late_stacks = trace->slow.stack_ns;
	model->windows.watched_since_ns = model->windows.first_shed_ns = MAX_TIME_NS;
	return model;
}

void model_free(struct model *model)
{
	tasks_free(model);
	processes_free(model);
	for (size_t i = model->observers.count; i-- > 0;)
		if (model->observers.at[i].free)
			model->observers.at[i].free(model->observers.at[i].self);
	for (size_t state = 0; state < TASK_STATES; state++)
		free(model->listeners[state].at);
	for (size_t kind = 0; kind < EVENT_KINDS; kind++)
		free(model->event_listeners[kind].at);
	free(model->idle_listeners.at);
	free(model->irq_listeners.at);
	free(model->windows.exited.at);
	free(model->trackers.at);
	free(model->prefetchers.at);
	free(model->observers.at);
	sparse_free(model->by_tid, MAX_TID * sizeof(*model->by_tid));
	sparse_free(model->raises, MAX_CPUS * sizeof(*model->raises));
	sparse_free(model->cpus, MAX_CPUS * sizeof(*model->cpus));
	free(model);
}

void model_observe(struct model *model, const struct observer *observer)
{
	*vector_push(&model->observers) = *observer;
	model->observed_kinds |= observer->kinds;
	for (size_t kind = 0; kind < EVENT_KINDS; kind++)
		if (observer->kinds & KIND(kind))
			listeners_add(&model->event_listeners[kind], observer->event,
				      observer->self);
	if (observer->idle)
		listeners_add(&model->idle_listeners, observer->idle, observer->self);
	if (observer->irq)
		listeners_add(&model->irq_listeners, observer->irq, observer->self);
	for (size_t state = 0; observer->interval && state < TASK_STATES; state++)
		if (!observer->states || (observer->states & STATE(state)))
			listeners_add(&model->listeners[state], observer->interval, observer->self);
}

void *model_tracker(struct model *model, tracker_constructor *create)
{
	for (size_t i = 0; i < model->trackers.count; i++)
		if (model->trackers.at[i].create == create)
			return model->trackers.at[i].self;

	/* It may ask for other trackers, which moves the vector. */
	void *self = create(model);

	*vector_push(&model->trackers) = (struct tracker){ create, self };
	return self;
}

/* The first event of a CPU, or the first after a gap, tells who is running there. */
static void learn_about_cpu(struct model *model, int64_t time_ns, const struct event *event)
{
	/* A stack names the thread that has just left, and an unknown event may do so too. */
	const kind_set inconclusive = KIND(EVENT_STACK) | KIND(EVENT_OTHER) |
				      KIND(EVENT_DUPLICATE) | KIND(EVENT_GAP) |
				      KIND(EVENT_OVERHEAD);
	struct cpu *cpu = &model->cpus[event->cpu];

	if (event->type ? event->type->lacks_cpu : event->kind != EVENT_GAP)
		return;
	if (!cpu->seen) {
		cpu->seen = true;
		cpu->gap_end_ns = MAX(cpu->gap_end_ns, model->shed_end_ns[GAP_ALL_EVENTS]);
		model->cpu_limit = MAX(model->cpu_limit, event->cpu + 1);
		model->cpus_seen++;
		model->trace->cpu_count = MAX(model->trace->cpu_count, model->cpus_seen);
	}
	if (event->kind == EVENT_SWITCH && event->sched_switch.leaving == LEAVES_UNSEEN)
		cpu->since_ns = time_ns;
	if (event->kind == EVENT_SWITCH)
		states_discover(model, event->cpu, event->sched_switch.prev_tid, time_ns);
	else if (event->tid != TID_UNKNOWN && !(KIND(event->kind) & inconclusive) &&
		 time_ns >= cpu->gap_end_ns && !(model->shed_kinds & KIND(EVENT_SWITCH)))
		states_discover(model, event->cpu, event->tid, time_ns);
}

#define RARE_KINDS                                                                                 \
	(KIND(EVENT_STACK) | KIND(EVENT_BLOCKED_REASON) | KIND(EVENT_GAP) | TASK_KINDS | IRQ_KINDS)
#define TASK_KINDS                                                                                 \
	(KIND(EVENT_NEW_TASK) | KIND(EVENT_RENAME) | KIND(EVENT_EXEC) | KIND(EVENT_TASK_INFO))

static void take_rare_event(struct model *model, int64_t time_ns, const struct event *event)
{
	if (event->kind == EVENT_STACK)
		states_stack(model, event);
	else if (event->kind == EVENT_BLOCKED_REASON)
		states_blocked_reason(model, event);
	else if (KIND(event->kind) & IRQ_KINDS)
		irqs_take_event(model, time_ns, event);
	else if (KIND(event->kind) & TASK_KINDS)
		task_events_take(model, time_ns, event);
	else
		states_gap(model, time_ns, event);
}

static inline void take_event(struct model *model, int64_t time_ns, const struct event *event)
{
	const struct cpu *cpu = &model->cpus[event->cpu];

	model->now_ns = time_ns;
	if (unlikely(model->shed_kinds & KIND(event->kind)))
		return;
	if (unlikely(!((uintptr_t)cpu->current | cpu->idle)))
		learn_about_cpu(model, time_ns, event);

	if (event->kind == EVENT_SWITCH)
		states_switch(model, time_ns, event);
	else if (event->kind == EVENT_WAKEUP)
		states_wakeup(model, time_ns, event);
	else if (KIND(event->kind) & RARE_KINDS)
		take_rare_event(model, time_ns, event);

	listeners_call(&model->event_listeners[event->kind], time_ns, event);
}

static void take_events(struct model *model, const struct timed_event *events, size_t count)
{
	for (size_t i = 0; i < count; i++)
		take_event(model, events[i].time_ns, events[i].event);
}

void model_take_events(struct model *model, const struct timed_event *events, size_t count)
{
	if (model->living < TASKS_THAT_FIT_A_CACHE && !model->prefetches_payloads) {
		take_events(model, events, count);
		return;
	}

	struct prefetch_window window = { model, events, .count = count };

	for (ptrdiff_t stride = -STRIDES_AHEAD; stride < 0; stride++)
		prefetch_stride(&window, stride);
	for (size_t done = 0; done < count; done += STRIDE) {
		prefetch_stride(&window, (ptrdiff_t)(done / STRIDE));
		take_events(model, events + done, MIN(count - done, STRIDE));
	}
}
