/*
 * Matches starts with stops that have the same key, and splits the time between them by the
 * thread's state. Spans and pairs of any two events both come from here.
 */
#pragma once

#include "analyze/model/pairing.h"

/* Past this many open starts, the older half count as never ended. */
#define MAX_OPEN_STARTS (1 << 18)

struct span {
	const char *name;  /* interned; may be transient */
	struct task *task; /* the thread that ended it; may be NULL */
	int32_t start_tid; /* of the thread that began it, or TID_UNKNOWN */
	int16_t cpu;       /* where it ended */
	int64_t start_ns, end_ns;
	int64_t suspended_ns;
	uint64_t tag; /* as given at its start */
	/* One thread began and ended it, and its state was known throughout. */
	bool has_split;
	int64_t running_ns, runnable_ns, asleep_ns; /* these add up to the whole */
};

struct match_key {
	uint64_t a, b;
};

/* One start or stop. */
struct match_point {
	struct match_key key;
	struct task *task; /* may be NULL */
	int16_t cpu;
	int64_t time_ns;
};

struct matcher;

/*
 * The model frees it. It counts into PAIRING. When a thread is gone, so are the starts under its
 * keys { matcher_thread_key(), 0 to LANES - 1 }.
 */
struct matcher *matcher_new(struct model *model, struct pairing *pairing, size_t lanes);
/* Differs for each thread, even for those that reuse an id. */
uint64_t matcher_thread_key(struct matcher *matcher, struct task *task);

/* Starts with the same key nest. To replace the open one instead, abandon it first. */
void matcher_start(struct matcher *matcher, const struct match_point *point, const char *name,
		   uint64_t tag);
/* False if nothing is open under KEY. */
bool matcher_innermost_tag(const struct matcher *matcher, struct match_key key, uint64_t *tag);
typedef void span_listener(void *context, const struct span *span);
/* Visits what is open under KEY, innermost first, as spans that have only a name and a start. */
void matcher_visit_open(const struct matcher *matcher, struct match_key key, span_listener *visit,
			void *context);
/* The innermost start under KEY, if there is one, counts as never ended. */
void matcher_abandon(struct matcher *matcher, struct match_key key);
/* True if that makes a sound pair. GAP_END_NS is as for pairing_end(). */
bool matcher_stop(struct matcher *matcher, const struct match_point *point, int64_t gap_end_ns,
		  struct span *span);

/* The time between these goes into `suspended_ns`. A pair stopped in between is incomplete. */
void matcher_suspend(struct matcher *matcher, const struct match_point *point);
void matcher_resume(struct matcher *matcher, const struct match_point *point);

int64_t matcher_open_count(const struct matcher *matcher);
