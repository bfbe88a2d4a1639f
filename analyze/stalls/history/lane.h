/*
 * The whole past of one thread or CPU, in little memory. A lane forgets nothing: when it is full,
 * like intervals that are short for their age are added up. Sums stay exact, and so do the times of
 * the recent and the long intervals.
 */
#pragma once

#include "analyze/model/model.h"

#define MOST_SUMS 16

/* What a sleep turned out to wait for, from what the thread read next. */
enum awaited {
	AWAITED_UNKNOWN,
	AWAITED_CLIENT, /* a connection or a request: the thread had nothing to do */
	AWAITED_PEER,   /* the answer to a call */
	AWAITED_ROOM,   /* in a pipe or a socket that had refused a write */
};

/* A thread's time in one state, or its turn on a CPU. */
struct past_interval {
	int64_t end_ns, start_ns;
	const struct stack *stack;
	const char *resource; /* transient: the file or the peer that it waited for, or NULL */
	struct wake wake;
	/* Who had the CPU: in a CPU's lane, and just before the end of a wait for it. 0 is idle. */
	int32_t tid;
	/* Above 0 for a sum of so many. They lay somewhere near the time that the sum is given. */
	uint32_t summed;
	int16_t cpu, prio;
	uint8_t state;     /* enum task_state; TASK_UNKNOWN where the trace does not say */
	uint8_t futex_use; /* enum futex_use */
	uint8_t awaited;   /* enum awaited */
	bool preempted : 1, stopped : 1;
	bool is_mixed : 1; /* of a sum: `tid` had only a large part of it */
};

/* The memory that lanes share. Starts as { 0 }. */
struct lane_pool {
	int64_t lanes, intervals;
};

/* Starts as { 0 }. The intervals are in time order. */
struct lane {
	struct past_interval *at;
	uint32_t count, capacity;
};

/* For lane_push(). */
void lane_make_room(struct lane_pool *pool, struct lane *lane, bool is_threads);
void lane_free(struct lane_pool *pool, struct lane *lane);
/* The index of the first interval that ends after TIME_NS, or else the count. */
uint32_t lane_search(const struct lane *lane, int64_t time_ns);
/*
 * Adds up like intervals from START_NS on, as far as they end by END_NS, and lays the sums end to
 * end. Returns their number, which is 0 unless there are two intervals or more.
 */
size_t lane_sum(const struct lane *lane, int64_t start_ns, int64_t end_ns,
		struct past_interval sums[MOST_SUMS]);

/* Returns the interval to fill. */
static inline struct past_interval *lane_push(struct lane_pool *pool, struct lane *lane,
					      bool is_threads)
{
	if (unlikely(lane->count == lane->capacity))
		lane_make_room(pool, lane, is_threads);
	return &lane->at[lane->count++];
}

/* How many intervals PAST stands for in LENGTH_NS of its time. */
static inline uint32_t steps_in(const struct past_interval *past, int64_t length_ns)
{
	double share = (double)length_ns / (double)(past->end_ns - past->start_ns);

	return MAX((uint32_t)(past->summed * MIN(share, 1) + 0.5), 1U);
}
