/*
 * Fetches threads from memory while earlier events go through the model. A thread is reached in
 * steps, each of which needs what the one before has fetched, so each runs at its own distance.
 */
#pragma once

#include "analyze/model/model.h"

#define LOOKAHEAD_RING 64

/* The caller sets the first three, and leaves the rest zero. */
struct lookahead {
	const struct model *model;
	const struct timed_event *events;
	size_t count;
	/* How far each step has come. */
	size_t events_fetched, ids_fetched, tasks_fetched, tasks_warmed;
	size_t ids_found;
	struct {
		int32_t tid;
		bool is_woken;
	} found[LOOKAHEAD_RING];
};

/* The events before END are about to be taken. */
void lookahead_advance(struct lookahead *ahead, size_t end);
