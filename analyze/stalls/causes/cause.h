/* A cause is one file in this folder, and one row in causes.c. docs/explain.md has their rules. */
#pragma once

#include "analyze/replay/pass.h"
#include "analyze/stalls/path/walker_state.h"

/* Who answers for one segment. It starts as nobody, with the segment's length for its weight. */
struct blame {
	struct thread_snapshot culprit;
	int64_t weight;
};

struct verdict {
	const struct cause *cause;
	int64_t cause_ns;               /* how much of the stall has this cause */
	struct thread_snapshot culprit; /* its tid is unknown when no thread is to blame */
	int32_t main_segment;           /* the index of the longest with this cause and culprit */
	bool one_of_many;               /* stalls with another culprit are alike all the same */
	/* Most of it is what any shared machine has: turns with equals, steal, or the unknown. */
	bool is_ordinary;
	bool may_be_chosen;    /* the program waited for itself, as it also does in a long poll */
	bool is_overload;      /* more work came than the CPUs could do */
	const char *resource;  /* transient: the file, device, address or cgroup; may be NULL */
	struct address client; /* the connection that it is about; may be empty */
	struct thread_snapshot
		client_thread; /* at its other end; the tid is 0 if that is unknown */
	int64_t steps;         /* of the stalled thread that have this cause */
	struct interrupted interrupted;
	double weight;       /* in the ranking; it starts as 1 */
	uint64_t detail[12]; /* the cause's own, from refine() to describe() */
};

/* A verdict in words. */
struct explanation {
	struct bytes verdict;
	struct bytes observed; /* further facts, each after "; " */
	const char *inferred;  /* what was not observed; may stay NULL */
	bool is_guess;
	struct bytes next_step;
};

/* What a cause describes. */
struct finding {
	struct trace *trace;
	const segment_list *path;
	const struct verdict *verdict;
	const struct segment *main;
	int64_t like_count; /* how much work of its kind and place there was */
	const char
		*culprit_place; /* "rebuild (index.c:10)", where it mostly ran or waited; or NULL */
	const char *activity;   /* "in fork", if it mostly ran in the kernel; or NULL */
	const char *neighbour;  /* "container db", if the culprit is in another one; or NULL */
	bool awaits_gil;        /* the stalled thread's own wait was for Python's */
};

struct cause {
	const char *name;
	const char *doing; /* for a breakdown: "waiting for a disk" */
	/* One that only a breakdown tells apart has this, and needs no more than `claim`. */
	const struct cause *told_as;
	const char *title, *meaning; /* for a page; the second may be NULL */
	/* In place of advice that takes lrec, root or a change of priority. May be NULL. */
	const char *android_advice;
	struct need need; /* the report says so when a trace lacks it; may be left out */

	/* Sleeps of these classes, a set of WAIT_CLASS(), are never by choice. */
	unsigned waits;
	/* The threads that serve such a sleep are a part of it, and so this cause's too. */
	bool includes_servers;
	/* The time is no part of what the work needs, so it is never usual. */
	bool is_imposed;
	/* The machine kept a thread from its work, rather than the program. */
	bool is_external;
	/* Healthy virtual machines have short delays of this kind. */
	bool is_noise;
	/* It weighs as much for a thread that was computing as for one that was to respond. */
	bool stops_computing;
	/* It befalls the threads of a process together, so their stalls are alike. */
	bool is_process_wide;

	/*
	 * Subscribes to events, and adds tracks or rules. What it returns is SELF below, and an
	 * observer of its own frees that. If it is NULL, SELF is the walker.
	 */
	void *(*start)(struct walker *walker);
	/* True if the segment, which has no children, is this cause's. */
	bool (*claim)(void *self, const segment_list *path, const struct segment *segment,
		      struct blame *blame);
	/* Completes a verdict that has this cause. May be NULL. */
	void (*refine)(void *self, struct walker *walker, struct verdict *verdict);
	void (*describe)(const struct finding *finding, struct explanation *out);
};

/* "it" for the stalled thread, and else the name of the main segment's. */
static inline const char *finding_subject(const struct finding *finding)
{
	return finding->main->parent >= 0 ? thread_name(&finding->main->thread) : "it";
}
