/* Every cause, and the rules that several of them share. */
#pragma once

#include "analyze/stalls/causes/cause.h"

extern const struct cause *const causes[];
extern const size_t cause_count;

extern const struct cause cause_unknown, cause_priority_inversion, cause_waiting_on_task,
	cause_lock, cause_gc, cause_safepoint, cause_busy, cause_deadlock;
extern const struct cause cause_preempted, cause_remote, cause_block_io, cause_backpressure,
	cause_sleep, cause_input, cause_parked, cause_wakeup;

/* preempted.c */
bool outranks(const struct thread_snapshot *a, const struct thread_snapshot *b);
/* Blames a queued segment on the thread that had the CPU. */
void blame_cpu_holder(const struct segment *segment, struct blame *blame);

/* lock.c. SLEEP is a sleep or a link. */
bool is_surely_lock(const struct segment *sleep);
bool may_be_lock(const struct segment *sleep);
/* The same on more evidence than who ended the wait, so that a verdict may say so. */
bool looks_locked(const struct segment *sleep);
/* The nearest certain wait for a lock, in work, that SEGMENT serves. May be NULL. */
const struct segment *lock_in_work_above(const segment_list *path, const struct segment *segment);
/* What it takes on trust to name the holder behind LINK. NULL if that is no lock. */
const char *lock_inference(const struct segment *link);
/* The nearest link above SEGMENT whose class is in CLASSES, a set of WAIT_CLASS(); or NULL. */
const struct segment *link_above(const segment_list *path, const struct segment *segment,
				 unsigned classes);

/* waiting_on_task.c */
/* Notes whom the main segment's thread was waiting for, if that was a client. */
void note_awaited_client(struct walker *walker, struct verdict *verdict);
/* Appends ", which was waiting for its own client", if it was. */
void describe_awaited_client(const struct finding *finding, struct bytes *out);

/* remote.c */
#define FEWER_CALLS_ADVICE "make fewer calls: batch or pipeline them, or keep the answers"
/* The next step for a peer that was slow to answer. ADDRESS may be NULL. */
void advise_on_peer(const char *address, struct bytes *out);

/* late_timer.c */
/* Notes where the wakeup's interrupt found the main segment's `other`, which had the CPU. */
void note_interrupted(const struct walker *walker, struct verdict *verdict);
/* Adds that to what was observed, if it is known. */
void describe_interrupted_code(const struct finding *finding, struct explanation *out);

/* gc.c */
bool is_collector(const struct thread_snapshot *thread);

/* busy.c */
/* The next step for a THREAD that was at work: its code if that is known, or how to find that. */
void advise_on_work(const struct finding *finding, const struct thread_snapshot *thread,
		    struct bytes *out);
