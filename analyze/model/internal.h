/* What the parts of the model share among themselves. */
#pragma once

#include "analyze/model/pairing.h"

#define IRQ_KINDS                                                                                  \
	(KIND(EVENT_IRQ_ENTRY) | KIND(EVENT_IRQ_EXIT) | KIND(EVENT_SOFTIRQ_RAISE) |                \
	 KIND(EVENT_SOFTIRQ_ENTRY) | KIND(EVENT_SOFTIRQ_EXIT))

/* task_memory.c: a task and its slots, all zeros but for the bounds of its arena. */
struct task *task_memory_new(const struct model *model);

/* processes.c. A new task starts in the process that has its id. */
void processes_add(struct model *model, struct task *task, bool is_newborn);
void processes_set_pid(struct model *model, struct task *task, int32_t pid);
void processes_leave(struct task *task);
void processes_free(struct model *model);

/* tasks.c. TID is above 0. */
struct task *tasks_create(struct model *model, int32_t tid, bool is_newborn);
void tasks_bury(struct model *model, struct task *task);
void tasks_free(struct model *model);

static inline struct task *tasks_get(struct model *model, int32_t tid)
{
	struct task *task = model->by_tid[tid];

	return likely(task && task->state != TASK_DEAD) ? task : tasks_create(model, tid, false);
}

static inline void task_rename(struct task *task, const struct comm *comm)
{
	if (unlikely(memcmp(&task->comm, comm, sizeof(*comm)) != 0) && comm->text[0]) {
		task->comm = *comm;
		task->filter_cache = 0;
	}
}

/* states.c: what each thread is doing. */
void states_switch(struct model *model, int64_t time_ns, const struct event *event);
void states_wakeup(struct model *model, int64_t time_ns, const struct event *event);
void states_stack(struct model *model, const struct event *event);
void states_blocked_reason(struct model *model, const struct event *event);
void states_gap(struct model *model, int64_t time_ns, const struct event *event);
/* TID turns out to be on a CPU whose thread was unknown. */
void states_discover(struct model *model, int cpu, int32_t tid, int64_t time_ns);
struct task *states_birth(struct model *model, int32_t tid, int64_t time_ns);
/* Ends a thread whose last switch was not seen. */
void states_vanish(struct model *model, struct task *task, int64_t time_ns);

/* From here on, nothing is known about who is on the CPU. */
void states_vacate(struct model *model, int cpu, int64_t time_ns);
/* A listing at TIME_NS says what TASK has been doing, and since when. */
void states_list(struct model *model, struct task *task, int64_t time_ns,
		 const struct interval *listed);

/* task_events.c */
void task_events_take(struct model *model, int64_t time_ns, const struct event *event);

/* irqs.c */
void irqs_take_event(struct model *model, int64_t time_ns, const struct event *event);

/* prefetch.c takes each step for this many events, whose addresses are then translated together. */
#define STRIDE 8
#define STRIDES_AHEAD 8

/* The threads that the events of one stride wake or switch to. */
struct arrivals {
	size_t count;
	int32_t tids[STRIDE];
	bool woken[STRIDE];
};

/* The caller sets the first three, and leaves the rest zero. */
struct prefetch_window {
	const struct model *model;
	const struct timed_event *events;
	size_t count;
	struct arrivals arrivals[4]; /* of the next strides */
};

/* The events of STRIDE are about to be taken. Call it for each in turn, from -STRIDES_AHEAD on. */
void prefetch_stride(struct prefetch_window *window, ptrdiff_t stride);
