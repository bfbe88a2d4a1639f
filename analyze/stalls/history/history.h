/*
 * The past of every thread and CPU. Work is explained as soon as it ends, so one reading of the
 * trace is enough, even of a pipe or a growing recording.
 */
#pragma once

#include "analyze/stalls/history/futex_waits.h"
#include "analyze/stalls/history/lane.h"

/* One thread's turn on a CPU. */
struct cpu_slice {
	int64_t end_ns, start_ns;
	int32_t tid; /* 0 for idle; TID_UNKNOWN where the trace does not say */
	int16_t prio;
	bool is_summed; /* as in struct past_interval */
};

struct history;

/* Add it before observers that look things up. The model frees it. */
struct history *history_new(struct model *model, const struct futex_waits *futex_waits);

/* Of the sleep that ended at END_NS, if it is one of TASK's latest intervals. PEER may be NULL. */
void history_mark_sleep(struct history *history, struct task *task, int64_t end_ns,
			enum awaited awaited, const char *peer);

/* What covers TIME_NS. It always ends later than that, at INT64_MAX if it is still going on. */
struct past_interval history_of_task(const struct history *history, struct task *task,
				     int64_t time_ns);
/* As lane_sum(). */
size_t history_sum(const struct history *history, const struct task *task, int64_t start_ns,
		   int64_t end_ns, struct past_interval sums[MOST_SUMS]);
/* What covers TIME_NS. *CURSOR starts as 0, and saves the search for the next slice. */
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
