/* A thread: who it is, and what it is doing now. */
#pragma once

#include "analyze/model/processes.h"

enum task_state {
	TASK_UNKNOWN,
	TASK_RUNNING,
	TASK_RUNNABLE,
	TASK_SLEEPING,
	TASK_BLOCKED,
	TASK_STATES,
	/* No time is spent in these. */
	TASK_UNBORN = TASK_STATES,
	TASK_DEAD,
};

enum wake_source {
	WAKE_UNSEEN,
	WAKE_TASK,
	WAKE_SOFTIRQ,
	WAKE_HARDIRQ, /* also anything from the idle thread */
};

struct wake {
	/* By `source`: the waker's tid, the vector or the interrupt. Negative if unknown. */
	int32_t id;
	int16_t cpu;
	uint8_t source; /* enum wake_source */
};

/* One thread from birth to death. A thread id that is used again gets a new task. */
struct task {
	int32_t tid;
	int32_t pid; /* or TID_UNKNOWN */
	int16_t prio;
	int16_t cpu;    /* where it runs or last ran; -1 if unknown */
	uint8_t state;  /* enum task_state */
	bool preempted; /* runnable without having slept */
	bool stopped;   /* its latest sleep was a stop */
	bool raced;     /* was woken while still on its CPU */
	bool doubtful;  /* the present state may have begun earlier than `since_ns` */
	bool confined;  /* runs on recorded CPUs alone */
	bool kernel_thread, user_thread; /* neither, if the trace does not say */
	bool retired;                    /* no longer found by its id */
	uint8_t held_state;   /* a sleep that has ended but awaits its stack; else TASK_UNKNOWN */
	uint8_t filter_cache; /* the filters'; reset whenever the name or the process changes */
	int64_t since_ns;
	struct wake wake; /* the latest */
	struct comm comm;
	const struct stack *stack; /* of the present or latest sleep; may be NULL */

	/* What is above fills one cache line, and is all that most events touch. */
	struct process *process; /* never NULL; changes when `pid` is learnt */
	int64_t held_since_ns;
	int64_t born_ns;                /* -1 if before the trace */
	int64_t listed_ns;              /* when a listing last vouched for its state; or 0 */
	bool has_exited;                /* between two windows */
	uint8_t padding;                /* before it in its block, to align it */
	uint32_t holds;                 /* raise this to keep the task until task_release() */
	uint16_t arena_next, arena_end; /* offsets from the task's start */
	uint64_t slots[];
};

/* A part of every task that one observer has to itself. See model_reserve(). */
struct task_slot {
	size_t offset;
};

static inline void *task_slot(const struct task *task, struct task_slot slot)
{
	return (char *)task + slot.offset;
}

/* For task_release(). */
void task_destroy(struct task *task);

static inline void task_release(struct task *task)
{
	if (!--task->holds && task->retired)
		task_destroy(task);
}

/* Part of a process that the recording was made for, or of one that descends from such. */
static inline bool task_is_target(const struct task *task)
{
	return process_is_target(task->process);
}

/* One of the recorder's or an analyzer's own threads, whose latencies interest nobody. */
bool task_is_lrec(const struct task *task);
bool is_kernel_worker(const struct task *task);
bool comm_serves_interrupts(const struct comm *comm);
bool comm_migrates_threads(const struct comm *comm);

/* A thread as it was at some time. It may be gone by now. */
struct thread_snapshot {
	int32_t tid, pid; /* or TID_UNKNOWN */
	int16_t prio;
	bool is_lrec;
	struct comm comm;
};

/* TASK may be NULL. */
struct thread_snapshot snapshot_of(const struct task *task);

const char *task_state_name(enum task_state state);
