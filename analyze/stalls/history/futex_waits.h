/*
 * Waits on futexes, by address. That tells a lock from a barrier, joins timed waits that are
 * retried into one, and finds the holder of a lock that went through other hands before it was this
 * one's.
 */
#pragma once

#include "analyze/model/syscalls/futex_args.h"
#include "analyze/stalls/history/tracks.h"

struct futex_waits;

/* Adds a track. The model frees it. */
struct futex_waits *futex_waits_new(struct model *model, struct tracks *tracks);

/* Of the wait that TASK is in. *IS_EPISODE, which may be NULL: the track reports it if it is a
 * stall. */
enum futex_use futex_waits_use(const struct futex_waits *self, const struct task *task,
			       bool *is_episode);
