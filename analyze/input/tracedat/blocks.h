/* Reads and unpacks a ring's pages, a block of them at a time. Private to this folder. */
#pragma once

#include "analyze/input/tracedat/file.h"

/* Whole pages, except that the last page of a cut file may be short. Empty at the ring's end. */
struct block {
	struct bytes pages;
	bool follows_damage; /* something before it could not be read */
};

/* Starts with the first two members set. Each may be used by a thread of its own. */
struct block_reader {
	const struct dat_file *file;
	const struct dat_ring *ring;
	bool started, ended, damage_pending;
	uint64_t position, chunks_left;
	struct bytes packed;
};

/* CONTEXT is a ZSTD_DCtx to reuse, or NULL. False unless the result has exactly SIZE bytes. */
bool dat_unpack(enum compression compression, void *context, const uint8_t *packed,
		size_t packed_size, uint8_t *out, size_t size);

void block_read(struct block_reader *reader, void *context, struct block *block);
void block_reader_free(struct block_reader *reader);

/* A thread that keeps the next block of every ring ready. NULL after reporting an error. */
struct read_ahead *read_ahead_start(const struct dat_file *file);
/* Trades BLOCK, which is used up, for the ring's next. */
void read_ahead_take(struct read_ahead *ahead, size_t ring, struct block *block);
/* The share of the rings' bytes that was handed over. */
double read_ahead_progress(const struct read_ahead *ahead);
void read_ahead_stop(struct read_ahead *ahead);
