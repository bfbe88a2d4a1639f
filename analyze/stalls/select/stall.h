/* A piece of work with its verdict, and a group of like ones. */
#pragma once

#include "analyze/stalls/work/series.h"

/* Who a thread is, beyond its name. What is unknown is NULL, or has an unknown id. */
struct origin {
	struct thread_snapshot parent; /* of its process */
	const char *cgroup, *container, *title;
	struct comm program; /* the name of its process, or else its own */
	int32_t inner_pid;   /* 0 unless it has a pid namespace of its own */
};

/* What a thread or a CPU did around a stall, for drawing. */
struct timeline_mark {
	int64_t start_ns, end_ns;
	bool on_cpu_lane;
	uint8_t state;
	int16_t cpu;
	int32_t waker_tid;
	struct thread_snapshot thread; /* tid 0 for idle */
};

typedef VECTOR(struct timeline_mark) timeline_mark_list;

struct stall {
	struct work work;
	struct thread_snapshot victim;
	struct verdict verdict;
	const char *spans; /* that the victim was inside of, for most of its cause; may be NULL */
	struct origin victim_origin, culprit_origin;
	/* The trace cannot tell its waker from an interrupt that hit that thread. */
	bool rests_on_doubted_waker;
	bool process_serves; /* the victim's has answered requests */
	bool by_target;      /* the victim is no target, but a target took its CPU, disk or lock */
	double score;
};

/* Each stack is a reference, or NULL. */
struct stall_code {
	struct code_stack *wait, *waker; /* where the victim waited, and where that was ended */
	struct code_stack *culprit_wait;
	struct samples samples; /* of the culprit; in short stalls, over the whole group */
	int64_t sampled_until_ns;
	int64_t goroutines; /* that waited at `wait`, if the verdict rests on them; or 0 */
	bool is_of_process; /* those are of all its threads */
	bool lacks_wait;    /* there was a wait long enough to have a stack */
	bool is_borrowed;   /* for want of its own, `wait` is from a lesser stall of the group */
};

/* Stalls that overlap in time. */
struct burst {
	int64_t start_ns, end_ns, count;
	int64_t longest_start_ns, longest_ns;
};

/* In time order. Past a limit, the shortest are only counted. Starts as { 0 }. */
struct bursts {
	VECTOR(struct burst) kept;
	int64_t dropped, dropped_ns;
};

/* Like stalls, with the longest of them in detail. */
struct stall_group {
	struct stall worst; /* but its `score` is the highest of all */
	segment_list path;
	timeline_mark_list timeline;
	struct stall_code code;

	int level; /* of them all, until the rule joins the levels */
	int64_t occurrences, total_ns, first_ns;
	struct bursts bursts;
	struct usual usual;
	bool is_shift; /* `worst` is then a typical one */
};

static inline bool stall_involves_target(const struct stall *stall)
{
	return stall->work.is_target || stall->by_target;
}

static inline int64_t group_length(const struct stall_group *group)
{
	return work_length(&group->worst.work);
}
