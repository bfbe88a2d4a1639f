/*
 * Fetches threads from memory while earlier events go through the model. A thread is reached in
 * steps, each of which needs what the one before has fetched, so each runs at its own distance.
 * A processor has room for few fetches at a time, so they are spread evenly among the events.
 */
#pragma once

#include "analyze/model/model.h"

/* In events. */
enum {
	EVENT_DISTANCE = 32,
	ID_DISTANCE = 20,
	TASK_DISTANCE = 14,
	WARM_DISTANCE = 6,
};

/* The thread that the event is the first to touch in a while. Kinds alternate at random. */
static inline int32_t newcomer_of(const struct event *event)
{
	static const uint8_t after_tid[EVENT_KINDS] = {
		[EVENT_SWITCH] =
			offsetof(struct event, sched_switch.next_tid) - offsetof(struct event, tid),
		[EVENT_WAKEUP] = offsetof(struct event, wakeup.tid) - offsetof(struct event, tid),
	};
	int32_t tid;

	memcpy(&tid, (const char *)event + offsetof(struct event, tid) + after_tid[event->kind],
	       sizeof(tid));
	return MAX(tid, 0);
}

static inline void fetch_tasks(const struct model *model, const struct event *event)
{
	const struct task *newcomer = model->by_tid[newcomer_of(event)];

	if (newcomer)
		prefetch_lines(newcomer, model->task_size);
	__builtin_prefetch(model->cpus[event->cpu].current);
}

static inline void warm_task(const struct model *model, const struct event *event)
{
	const struct task *task = model->by_tid[newcomer_of(event)];

	if (task && (event->kind == EVENT_WAKEUP || task->preempted))
		for (size_t i = 0; i < model->warmers.count; i++)
			model->warmers.at[i].call(model->warmers.at[i].self, task);
}

/* EVENTS[NEXT] is about to be taken. Before the first, call it from -EVENT_DISTANCE on. */
static inline void look_ahead(const struct model *model, const struct timed_event *events,
			      size_t count, ptrdiff_t next)
{
	if ((size_t)(next + EVENT_DISTANCE) < count)
		prefetch_lines(events[next + EVENT_DISTANCE].event, 1);
	if ((size_t)(next + ID_DISTANCE) < count)
		__builtin_prefetch(&model->by_tid[newcomer_of(events[next + ID_DISTANCE].event)]);
	if ((size_t)(next + TASK_DISTANCE) < count)
		fetch_tasks(model, events[next + TASK_DISTANCE].event);
	if ((size_t)(next + WARM_DISTANCE) < count && model->warmers.count)
		warm_task(model, events[next + WARM_DISTANCE].event);
}
