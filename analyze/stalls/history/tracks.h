/*
 * Tracks hold what happened to a thread, a group of threads or a CPU apart from scheduling: an
 * episode of reclaim, a burst of interrupts. A cause fills its track, and paths are split by it.
 */
#pragma once

#include "analyze/stalls/history/time_ring.h"

#define EPISODE_UNFINISHED INT64_MAX

enum track_owner {
	TRACK_THREAD,
	TRACK_GROUP, /* a process or a cgroup: whatever `group_of` says */
	TRACK_CPU,
};

struct track_spec {
	enum track_owner owner;
	unsigned states; /* a set of STATE(): the time of a thread that an episode accounts for */
	uint64_t (*group_of)(const struct task *task);
};

struct episode {
	int64_t end_ns, start_ns;
	const struct segment_type *type; /* of the segments that it becomes; NULL for a sleep */
	const char *label;               /* interned; may be NULL */
	int32_t victim;                  /* the thread for which it is a stall by itself, or 0 */

	/* Of a sleep, which stands for all that the thread did meanwhile: */
	int32_t holder; /* the thread that it leads to, or 0 */
	uint8_t class, futex_use;
	bool is_only_sleeps;  /* this one stands for the sleeps alone */
	const char *resource; /* transient; may be NULL */
	int64_t next_try_ns;  /* if the trace ends before this, the wait may not have */
};

typedef void episode_listener(void *context, const struct episode *episode);

struct tracks;
struct track;

/* The model frees it and its tracks, but not POOL. */
struct tracks *tracks_new(struct model *model, struct ring_pool *pool);
struct track *track_new(struct tracks *tracks, const struct track_spec *spec);
/* LISTENER gets each episode as it is closed. */
void tracks_listen(struct tracks *tracks, episode_listener *listener, void *context);

/* Below, a track of CPUs looks at CPU alone, and any other at TASK. */

/*
 * Sets the episode that is under way, in place of any other. Its end is the latest known, or
 * EPISODE_UNFINISHED, which holds until it is closed or lost events could have ended it.
 */
void track_open(struct track *track, const struct task *task, int cpu, struct episode episode);
/* Does nothing if none is under way. An END_NS before its start drops it. */
void track_close(struct track *track, const struct task *task, int cpu, int64_t end_ns);

/*
 * The episode that covers TIME_NS of a thread in STATE, or NULL. Only the tracks of CPU are asked,
 * or only the others if that is -1. *END_NS is lowered to where the answer may change.
 */
const struct episode *tracks_find(const struct tracks *tracks, const struct task *task, int cpu,
				  enum task_state state, int64_t time_ns, int64_t *end_ns);
/* For a track of no `states`, which paths pass over: how much of that time its episodes cover. */
int64_t track_covered_ns(const struct track *track, const struct task *task, int64_t start_ns,
			 int64_t end_ns);
/* Visits the episodes that are under way, oldest first. */
void tracks_visit_open(const struct tracks *tracks, episode_listener *visit, void *context);
