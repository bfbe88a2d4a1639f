/* A stall, from the first suspicion to its group in the ranking. */
#pragma once

#include "analyze/model/spans/frames.h"
#include "analyze/model/timers.h"
#include "analyze/stalls/account/samples.h"
#include "analyze/stalls/causes/cause.h"

struct service;

/* A stretch of a thread's time that may be a stall. */
struct candidate {
	int32_t tid;
	int16_t prio; /* at its end */
	bool is_target;
	int64_t start_ns, end_ns;
	enum stall_kind kind;     /* STALL_SLOW_ANSWER for any sleep that may have been chosen */
	bool was_computing;       /* it lost the CPU in mid-work, rather than waiting to respond */
	bool unfinished;          /* it was still going on when the trace ended */
	const struct stack *site; /* of a sleep */
	const char *span;
	struct timer_expiry timer;
	struct app_frame frame;
	const struct service
		*service;        /* of a request or a call, or that the thread serves; or NULL */
	struct other_work other; /* of a request */
	bool is_habit;           /* many requests on its connection are long */
	/* The server tried to read on, so the request may have needed no answer. */
	bool wanted_more;
	struct address peer;
};

/* Who a thread is, beyond its name. What is unknown is NULL, or has an unknown id. */
struct origin {
	struct thread_snapshot parent; /* of its process */
	const char *cgroup, *title;
	struct comm program; /* the name of its process, or else its own */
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
	struct candidate wait;
	struct thread_snapshot victim;
	struct verdict verdict;
	const char *spans; /* that the victim was inside of, for most of its cause; may be NULL */
	struct origin victim_origin, culprit_origin;
	bool rests_on_doubted_waker; /* the trace cannot tell it from an interrupt that hit that
					thread */
	bool process_serves;         /* the victim's has answered requests */
	bool by_target; /* the victim is no target, but a target took its CPU, disk or lock */
	double score;
};

/* Each stack is a reference, or NULL. */
struct stall_code {
	struct code_stack *wait, *waker; /* where the victim waited, and where that was ended */
	struct code_stack *culprit_wait;
	struct samples samples; /* of the culprit */
	bool is_of_process;     /* those are of all its threads */
	bool lacks_wait;        /* there was a wait long enough to have a stack */
	bool is_borrowed; /* for want of its own, `wait` is from a lesser stall of the group */
};

struct occurrence {
	int64_t start_ns, length_ns;
};

/* Like stalls, with the longest of them in detail. */
struct stall_group {
	struct stall worst; /* but its `score` is the highest of all */
	segment_list path;
	timeline_mark_list timeline;
	VECTOR(struct occurrence) longest; /* only if the ranking keeps times */
	struct stall_code code;

	int64_t occurrences, total_ns, first_ns;
	int64_t beside_worst; /* how many of the others were waiting at the same time */
	/* Stalls that overlap are one burst. */
	int64_t bursts, bursts_ns; /* the second is the time that they cover */
	int64_t burst_size, burst_start_ns, burst_first_end_ns, last_end_ns;
	bool burst_has_worst;
	int64_t out_of;    /* waits of that thread at that site; 0 if that says nothing */
	int64_t usual_ns;  /* how long those take; 0 likewise */
	int64_t asleep_ns; /* of that thread, anywhere */
};

static inline bool stall_involves_target(const struct stall *stall)
{
	return stall->wait.is_target || stall->by_target;
}

static inline int64_t candidate_length(const struct candidate *candidate)
{
	return candidate->end_ns - candidate->start_ns;
}

static inline bool candidate_is_request(const struct candidate *candidate)
{
	return candidate->kind == STALL_REQUEST || candidate->kind == STALL_CALL;
}

static inline bool candidate_awaits_cpu(const struct candidate *candidate)
{
	return candidate->kind == STALL_RUNNABLE || candidate->kind == STALL_TIMER;
}

/* It is compared with its own kind, and whatever made it slow counts. */
static inline bool candidate_is_work(const struct candidate *candidate)
{
	return candidate_is_request(candidate) || candidate->kind == STALL_TURN ||
	       candidate->kind == STALL_SPAN || candidate->kind == STALL_FRAME;
}

/* Such a one stands or falls with how its thread usually waits, which only the end tells. */
static inline bool candidate_is_doubtful(const struct candidate *candidate)
{
	return candidate->kind == STALL_LIKELY_LOCK || candidate->kind == STALL_SLOW_ANSWER;
}
