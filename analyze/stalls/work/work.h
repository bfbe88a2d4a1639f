/*
 * A piece of work: a request, a frame, a turn, a span or a bare wait. Whatever its kind, it is
 * split along its critical path and summed. A kind is one file in this folder, and one row in
 * kinds.c.
 */
#pragma once

#include "analyze/model/spans/frames.h"
#include "analyze/model/timers.h"
#include "analyze/stalls/causes/cause.h"
#include "analyze/stalls/path/request_path.h"

struct finder;
struct series;

/* How much of it a light recording has. */
enum work_detail {
	DETAIL_WHOLE,
	DETAIL_SOME,
	DETAIL_LITTLE,
	WORK_DETAILS,
};

struct work {
	const struct work_kind *kind;
	struct series *series; /* its like; a wait gets one when it is offered */
	int64_t start_ns, end_ns;
	int32_t tid;
	int16_t prio; /* at its end */
	bool is_target;
	bool unfinished;    /* it was still going on when the trace ended */
	bool began_earlier; /* than the trace shows */
	bool was_computing; /* it lost the CPU in mid-work, rather than waiting to respond */
	enum work_detail detail;
	/* If it turns out to have waited only for its own program, as a long poll does: */
	enum {
		PARKED_NEVER,
		PARKED_WITH_OTHERS, /* its connection is too new to have shown that it is prompt */
		PARKED_IF_COMMON,   /* its connection is often left waiting */
		PARKED_ALWAYS,
	} parked;
	const char *span;
	const struct stack *site;    /* of a sleep */
	const struct series *served; /* by its thread, last; may be NULL */
	union {
		struct request_facts request;
		struct timer_expiry timer;
		struct app_frame frame;
	};
};

/* How the thread of a wait usually waits. Each is 0 where that says nothing. */
struct usual {
	int64_t count, length_ns;
	int64_t asleep_ns; /* anywhere */
};

/* Of two pieces that tell of one incident, the nearer to the user is kept. */
enum directness {
	BARE_WAIT,
	UNNOTICED_WORK, /* perhaps nobody waited for it */
	AWAITED_WORK,
	REFUSED_WORK,
};

struct work_kind {
	const char *name;     /* in the column `kind` */
	const char *verb;     /* "took" */
	const char *object;   /* " over a frame"; may be NULL */
	const char *noun;     /* what its like are called: "frames" */
	const char *heat_map; /* the `state` of its like in the table `heatmap`; may be NULL */
	enum directness directness;
	bool has_baseline;    /* its series says from what length it is slow */
	bool has_deadline;    /* it is offered only if it was late, which is a stall of itself */
	bool is_only_sampled; /* each stands for many, so it is a stall however short */
	bool awaits_cpu;

	/* Adds its path. If NULL, that is its thread's. */
	void (*walk)(struct walker *walker, struct task *task, struct work *work);
	/* These append to the headline and to the evidence. Each may be NULL. */
	void (*describe)(const struct work *work, struct bytes *out);
	void (*add_evidence)(const struct work *work, struct bytes *out);
	/* For a bare wait. May be NULL. */
	struct usual (*usual)(const struct finder *finder, const struct task *task,
			      const struct work *work);

	/* A sleep that may have been chosen has these, and is a stall only if both agree. */
	bool (*path_shows_stall)(const struct finder *finder, struct task *task, struct work *work,
				 const struct verdict *verdict);
	bool (*is_unusual)(const struct work *worst, int64_t total_ns, const struct usual *usual);
	const char *inferred; /* what a verdict then takes on trust; may be NULL */
};

static inline int64_t work_length(const struct work *work)
{
	return work->end_ns - work->start_ns;
}

static inline bool work_is_inferred(const struct work *work)
{
	return work->kind->is_unusual;
}
