/*
 * The recent past of every thread and CPU, in bounded memory. A stall is explained as soon as it
 * ends, so one reading of the trace is enough, even of a pipe or a growing recording. Each thread
 * has a ring of its own: a busy one forgets its own past, and nobody else's.
 */
#pragma once

#include "analyze/stalls/history/futex_waits.h"
#include "analyze/stalls/history/time_ring.h"

/* What a sleep turned out to wait for, from what the thread read next. */
enum awaited {
	AWAITED_UNKNOWN,
	AWAITED_CLIENT, /* a connection or a request: the thread had nothing to do */
	AWAITED_PEER,   /* the answer to a call */
};

/* A thread's time in one state. */
struct past_interval {
	int64_t end_ns, start_ns;
	const struct stack *stack;
	const char *resource; /* transient: the file or the peer that it waited for, or NULL */
	struct wake wake;
	int16_t cpu, prio;
	uint8_t state;     /* enum task_state; TASK_UNKNOWN where nothing is remembered */
	uint8_t futex_use; /* enum futex_use */
	uint8_t awaited;   /* enum awaited */
	bool preempted : 1, stopped : 1;
	/* Of an unknown stretch: the ring had no room for it, and it held only short intervals. */
	bool forgotten : 1, all_short : 1;
};

/* One thread's turn on a CPU. */
struct cpu_slice {
	int64_t end_ns, start_ns;
	int32_t tid; /* 0 for idle; TID_UNKNOWN where nothing is remembered */
	int16_t prio;
};

struct history;

/* Add it before observers that look things up. The model frees it, but not POOL. */
struct history *history_new(struct model *model, struct ring_pool *pool,
			    const struct futex_waits *futex_waits);

/* Of the sleep that ended at END_NS, if it is one of TASK's latest intervals. PEER may be NULL. */
void history_mark_sleep(struct history *history, struct task *task, int64_t end_ns,
			enum awaited awaited, const char *peer);

/* What covers TIME_NS. It always ends later than that, at INT64_MAX if it is still going on. */
struct past_interval history_of_task(const struct history *history, struct task *task,
				     int64_t time_ns);
/* Likewise. *CURSOR starts as 0; passing it again for the next slice saves the search. */
struct cpu_slice history_of_cpu(const struct history *history, int cpu, int64_t time_ns,
				uint32_t *cursor);
/* When TASK last came out of a sleep before TIME_NS, looking back a few intervals at most. */
int64_t history_awake_since(const struct history *history, struct task *task, int64_t time_ns);
/*
 * What ended the sleep in which the trace found TASK. Its source is WAKE_UNSEEN if there was none.
 */
struct wake history_first_wake(const struct history *history, const struct task *task);
/* The thread that made TASK, or TID_UNKNOWN. */
int32_t history_creator(const struct history *history, const struct task *task);
/* When TASK exited, or -1. */
int64_t history_exit(const struct history *history, const struct task *task);
