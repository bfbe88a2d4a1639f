/*
 * The threads that a trace lists apart from its events. Most never run, so each is announced only
 * before its first event, together with its process and that one's ancestors.
 */
#pragma once

#include "analyze/trace/event.h"
#include "common/mem.h"

/* Starts as { 0 }. */
struct listed_threads {
	VECTOR(struct event) news; /* the caller delivers and empties it */

	/* Private. */
	bool *unannounced; /* by tid */
	struct map by_tid;
};

/* What was said first of a thread stands. PID may be TID_UNKNOWN, and NAME empty. */
void listed_threads_add(struct listed_threads *self, int32_t tid, int32_t pid, struct comm name);
void listed_threads_rename(struct listed_threads *self, int32_t tid, struct comm name);
void listed_threads_set_parent(struct listed_threads *self, int32_t pid, int32_t parent);
/* Empty if it has none. */
struct comm listed_threads_name(const struct listed_threads *self, int32_t tid);
/* Makes all unannounced again. */
void listed_threads_rewind(struct listed_threads *self);
void listed_threads_free(struct listed_threads *self);

void listed_threads_announce(struct listed_threads *self, int32_t tid);

/* Adds to the news what must come before EVENT. */
static inline void listed_threads_look_at(struct listed_threads *self, const struct event *event)
{
	/* Which kind comes next cannot be predicted, so this does without a branch. */
	int32_t other = (event->sched_switch.next_tid & -(event->kind == EVENT_SWITCH)) |
			(event->wakeup.tid & -(event->kind == EVENT_WAKEUP));

	if (!self->unannounced)
		return;
	if (unlikely(self->unannounced[MAX(event->tid, 0)]))
		listed_threads_announce(self, event->tid);
	if (unlikely(self->unannounced[other]))
		listed_threads_announce(self, other);
}
