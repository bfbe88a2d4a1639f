#include "analyze/model/lookahead.h"

/* In events. */
enum {
	EVENT_DISTANCE = 48,
	ID_DISTANCE = 32,
	TASK_DISTANCE = 24,
	WARM_DISTANCE = 8,
};

/* The thread that the event is the first to touch in a while. Kinds alternate at random. */
static inline int32_t newcomer_of(const struct event *event)
{
	static const uint8_t offsets[EVENT_KINDS] = {
		[EVENT_SWITCH] = offsetof(struct event, sched_switch.next_tid) - offsetof(struct event, tid),
		[EVENT_WAKEUP] = offsetof(struct event, wakeup.tid) - offsetof(struct event, tid),
	};
	int32_t tid;

	memcpy(&tid, (const char *)event + offsetof(struct event, tid) + offsets[event->kind], sizeof(tid));
	return MAX(tid, 0);
}

void lookahead_advance(struct lookahead *ahead, size_t end)
{
	const struct model *model = ahead->model;
	const struct timed_event *events = ahead->events;
	size_t i, count = ahead->count;

	for (i = ahead->events_fetched; i < MIN(end + EVENT_DISTANCE, count); i++)
		__builtin_prefetch(events[i].event);
	ahead->events_fetched = i;
	for (i = ahead->ids_fetched; i < MIN(end + ID_DISTANCE, count); i++) {
		int32_t tid = newcomer_of(events[i].event);

		ahead->found[i % LOOKAHEAD_RING].tid = tid;
		ahead->found[i % LOOKAHEAD_RING].is_woken = events[i].event->kind == EVENT_WAKEUP;
		__builtin_prefetch(&model->by_tid[tid]);
	}
	ahead->ids_fetched = i;
	for (i = ahead->tasks_fetched; i < MIN(end + TASK_DISTANCE, count); i++) {
		const struct task *task = model->by_tid[ahead->found[i % LOOKAHEAD_RING].tid];

		if (task)
			prefetch_lines(task, model->task_size);
	}
	ahead->tasks_fetched = i;
	if (!model->warmers.count)
		return;
	for (i = ahead->tasks_warmed; i < MIN(end + WARM_DISTANCE, count); i++) {
		const struct task *task = model->by_tid[ahead->found[i % LOOKAHEAD_RING].tid];

		if (task && (ahead->found[i % LOOKAHEAD_RING].is_woken || task->preempted))
			for (size_t w = 0; w < model->warmers.count; w++)
				model->warmers.at[w].call(model->warmers.at[w].self, task);
	}
	ahead->tasks_warmed = i;
}
