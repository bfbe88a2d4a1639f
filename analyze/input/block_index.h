/*
 * For a file that holds its events in blocks out of time order, as perf's and Perfetto's do. A
 * first reading notes where each block lies and when it begins. What it unpacks goes to a spool.
 */
#pragma once

#include "analyze/input/listed_threads.h"

#define SPOOL_FD (-1)
#define MAX_GAPS 200000

struct indexed_block {
	int64_t first_ns;
	uint64_t offset;
	uint32_t size;
	int32_t fd;
	uint32_t number; /* in the order of the file */
	uint32_t state;  /* the input's own: what it needs to decode the block */
};

struct indexed_gap {
	int64_t after_ns; /* the last event before it; -1 if there is none */
	struct event event;
};

struct block_index {
	const char *path; /* for messages */
	VECTOR(struct indexed_block) blocks;
	VECTOR(struct indexed_gap) gaps;
	struct listed_threads threads;

	/* Private. The spool's end is in memory, and any more of it in a file. */
	size_t latest[2]; /* blocks in a file and in the spool, plus 1 */
	struct bytes spool_end;
	uint64_t spooled; /* to the file */
	int spool_fd;
};

/* Notes some whole records, whose earliest time is BLOCK's. Neighbours are joined. */
void block_index_add(struct block_index *index, struct indexed_block block);
/* The same for records that are not in a file as they are. It reports its errors. */
bool block_index_spool(struct block_index *index, struct indexed_block block, const void *data);
/* LOST is -1 if it is unknown. Past MAX_GAPS, the latest one grows instead. */
void block_index_add_gap(struct block_index *index, int cpu, int64_t after_ns, int64_t end_ns,
			 int64_t lost);
/* Replaces OUT with the block's bytes. It reports its errors. */
bool block_index_load(const struct block_index *index, const struct indexed_block *block,
		      struct bytes *out);
void block_index_free(struct block_index *index);
