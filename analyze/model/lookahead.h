/*
 * Fetches threads from memory while earlier events go through the model. A thread is reached in
 * steps, each of which needs what the one before has fetched, so each runs at its own distance.
 * A processor has room for few fetches at a time, so they are spread evenly among the events.
 */
#pragma once

#include "analyze/model/model.h"

enum {
	/* In events. */
	CURRENT_DISTANCE = 8,
	SORT_DISTANCE = 96,
	EVENT_DISTANCE = SORT_DISTANCE + 32,
	/* In events of one kind. */
	ID_DISTANCE = 12,
	TASK_DISTANCE = 8,
	WARM_DISTANCE = 3,
	QUEUE_SIZE = 128,
};

/* The coming events of one kind. */
struct event_queue {
	size_t added, taken;
	const struct event *events[QUEUE_SIZE];
};

/* Kinds alternate at random, so they are sorted once, without a branch. */
struct lookahead {
	struct event_queue wakeups, switches;
};

static inline void queue_offer(struct event_queue *queue, const struct event *event, bool belongs)
{
	queue->events[queue->added % QUEUE_SIZE] = event;
	queue->added += belongs;
}

/* NULL if it is not known yet. */
static inline const struct event *queue_peek(const struct event_queue *queue, size_t distance)
{
	size_t number = queue->taken + distance;

	return likely(number < queue->added) ? queue->events[number % QUEUE_SIZE] : NULL;
}

/* Call it for each NEXT in turn, from -EVENT_DISTANCE on. */
static inline void look_ahead(struct lookahead *ahead, const struct model *model,
			      const struct timed_event *events, size_t count, ptrdiff_t next)
{
	if (likely((size_t)(next + EVENT_DISTANCE) < count))
		prefetch((uintptr_t)events[next + EVENT_DISTANCE].event);
	if (likely((size_t)(next + CURRENT_DISTANCE) < count))
		prefetch((uintptr_t)model->cpus[events[next + CURRENT_DISTANCE].event->cpu].current);
	if (unlikely((size_t)(next + SORT_DISTANCE) >= count))
		return;

	const struct event *event = events[next + SORT_DISTANCE].event;

	queue_offer(&ahead->wakeups, event, event->kind == EVENT_WAKEUP);
	queue_offer(&ahead->switches, event, event->kind == EVENT_SWITCH);
	if (model->observed_kinds & KIND(EVENT_SYSCALL_ENTRY))
		prefetch((uintptr_t)event + (size_t)(event->kind == EVENT_SYSCALL_ENTRY) * CACHE_LINE);
}

static inline void fetch_task(const struct model *model, const struct task *task)
{
	if (likely(task))
		prefetch_lines(task, model->task_size);
}

static inline void warm_task(const struct model *model, const struct task *task)
{
	for (size_t i = 0; task && i < model->warmers.count; i++)
		model->warmers.at[i].call(model->warmers.at[i].self, task);
}

/* Call these two as such an event is taken. */
static inline void look_past_wakeup(struct event_queue *wakeups, const struct model *model)
{
	const struct event *event;

	if ((event = queue_peek(wakeups, ID_DISTANCE)))
		prefetch((uintptr_t)&model->by_tid[MAX(event->wakeup.tid, 0)]);
	if ((event = queue_peek(wakeups, TASK_DISTANCE)))
		fetch_task(model, model_find(model, event->wakeup.tid));
	if (model->warmers.count && (event = queue_peek(wakeups, WARM_DISTANCE)))
		warm_task(model, model_find(model, event->wakeup.tid));
	wakeups->taken++;
}

/* A thread that was woken was fetched then. One that was preempted may have waited for long. */
static inline void look_past_switch(struct event_queue *switches, const struct model *model)
{
	const struct event *event;
	const struct task *next;

	if ((event = queue_peek(switches, ID_DISTANCE)))
		prefetch((uintptr_t)&model->by_tid[event->sched_switch.next_tid]);
	if ((event = queue_peek(switches, TASK_DISTANCE)))
		prefetch((uintptr_t)model->by_tid[event->sched_switch.next_tid]);
	if ((event = queue_peek(switches, WARM_DISTANCE)) && (next = model->by_tid[event->sched_switch.next_tid]) && next->preempted)
		fetch_task(model, next);
	if ((event = queue_peek(switches, 1)) && (next = model->by_tid[event->sched_switch.next_tid]) && next->preempted)
		warm_task(model, next);
	switches->taken++;
}
