/* Walks through each stream's chunks, and gives their events in runs. Private to this folder. */
#pragma once

#include "analyze/input/lrec/chunks_ahead.h"

/* The totals come from the index, and reading may show them to be wrong. */
struct correction {
	size_t stream;
	int64_t events, lost;
	bool is_damaged;
	struct chunk_entry entry; /* the damaged one */
};

/*
 * What the cursors have moved past. Events that were handed over may still point into it, and
 * another thread may be reading the totals, so it stays here until they are done. Starts as { 0 }.
 */
struct retired_chunks {
	struct loaded_chunk *chunks;
	VECTOR(struct correction) corrections;
};

struct cursors;

/* The recording's start is settled. */
struct cursors *cursors_new(struct input_recording *recording, struct loader *loader);
/* All retired chunks have been freed. */
void cursors_free(struct cursors *cursors);

/* Before the first refill: until RESUME_NS, only births, names and execs are wanted. */
void cursors_begin(struct cursors *cursors, int64_t resume_ns);
/* Like a merge_decoder_refill. */
bool cursors_refill(struct cursors *cursors, size_t stream, struct packed_run *run,
		    struct retired_chunks *retired);

bool retired_is_empty(const struct retired_chunks *retired);
/* On the thread that reads the trace's totals. */
void retired_correct_totals(const struct retired_chunks *retired,
			    struct input_recording *recording);
/* On the thread that refills. */
void retired_clear(struct retired_chunks *retired);
void retired_free(struct retired_chunks *retired);
