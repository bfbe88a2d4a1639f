/* Reads and unpacks chunks, ahead of their use when a thread has time. Private to this folder. */
#pragma once

#include "analyze/file/read_ahead.h"
#include "analyze/input/lrec/merge_decode.h"
#include "analyze/input/lrec/recording.h"
#include "common/format/codec.h"

struct loaded_chunk {
	/*
	 * Payloads that seldom repeat are decoded as their turn comes, and so are any that would
	 * take too much memory. The content then has no `refs` and no `payloads`, but each event a
	 * locator.
	 */
	bool is_raw;
	VECTOR(struct locator) locators;
	struct decoded_chunk content;
	VECTOR(struct event) events; /* for the taker to use */
	struct loaded_chunk *next;
};

struct loader *loader_new(const struct input_recording *recording);
/* For the reader to start and stop. */
struct read_ahead *loader_read_ahead(const struct loader *loader);
void loader_free(struct loader *loader);

/* These two are for one thread. */
/* ENTRY is what the stream will probably take next. */
void loader_expect(struct loader *loader, size_t stream, const struct chunk_entry *entry);
/* NULL if the chunk is damaged. */
struct loaded_chunk *loader_take(struct loader *loader, size_t stream,
				 const struct chunk_entry *entry);

/* CHUNK may be NULL. */
void loaded_chunk_free(struct loaded_chunk *chunk);
