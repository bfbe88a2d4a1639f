/*
 * Gives the events of indexed blocks in time order. A block is decoded when its time comes, so only
 * those that overlap are in memory. At equal times the lower CPU comes first.
 */
#pragma once

#include <sys/types.h>

#include "analyze/input/block_index.h"
#include "analyze/input/obstacks.h"

#define MAX_OPEN_BLOCKS 16384
#define MAX_OPEN_EVENTS 2000000

struct event_key {
	int64_t time_ns;
	int32_t cpu;
	uint32_t index;
};

/* All of it lasts until its events were delivered. */
struct decoded_block {
	struct bytes data;
	struct obstack storage; /* for whatever else the events point to */
	VECTOR(struct event) events;
	VECTOR(struct event_key) keys;
};

/* The event to fill in. It moves when another is added. */
static inline struct event *decoded_block_add(struct decoded_block *block, int64_t time_ns, int cpu)
{
	size_t index = block->events.count++;

	if (unlikely(index == block->events.capacity)) {
		block->events.at = array_reserve(block->events.at, &block->events.capacity,
						 index + 1, sizeof(struct event));
		block->keys.at = array_reserve(block->keys.at, &block->keys.capacity,
					       block->events.capacity, sizeof(struct event_key));
	}
	block->keys.at[index] = (struct event_key){ time_ns, cpu, (uint32_t)index };
	return &block->events.at[index];
}

/* Adds the events in OUT's data, in any order. */
typedef void block_decoder(void *context, const struct indexed_block *block,
			   struct decoded_block *out);

/* INDEX is complete by now. It may be merged again, once this merge is freed. */
struct block_merge *block_merge_new(struct block_index *index, block_decoder *decode,
				    void *context);
/* Before the first read. The decoder then runs on a second thread, if there is a CPU for it. */
void block_merge_decode_ahead(struct block_merge *merge);
/* As an input's read(). The caller may change events that have a type. */
ssize_t block_merge_read(struct block_merge *merge, struct timed_event *events, size_t capacity);
double block_merge_progress(const struct block_merge *merge);
void block_merge_free(struct block_merge *merge);
