/*
 * A ring of the latest records, in the order of their ends. It grows while it does not reach far
 * enough back and its pool has records left. Each record starts with its `int64_t end_ns`.
 */
#pragma once

#include "analyze/model/model.h"

#define FIRST_RING_RECORDS 8
/* A ring that reaches further back than this does not grow. */
#define HISTORY_HORIZON_NS (10 * NS_PER_S)

/* Bounds the memory of all rings together. */
struct ring_pool {
	const struct model *model;
	int64_t records;
};

/* Starts as { 0 }. Each function is given the SIZE of a record, so that it folds to a constant. */
struct time_ring {
	char *records;
	uint16_t capacity; /* a power of two */
	uint16_t count, next;
};

/* One that never grows, so it needs no pool, and no freeing. Its CAPACITY is its LIMIT below. */
static inline struct time_ring time_ring_fixed(void *records, uint16_t capacity)
{
	return (struct time_ring){ records, .capacity = capacity };
}

/* For time_ring_push(): grows the ring up to LIMIT, or else starts its next lap. */
void time_ring_wrap(struct ring_pool *pool, struct time_ring *ring, size_t size, uint32_t limit,
		    struct task *owner);
void time_ring_free(struct ring_pool *pool, struct time_ring *ring, const struct task *owner);
/* The index of the first record that ends after TIME_NS, or else the count. */
uint32_t time_ring_search(const struct time_ring *ring, size_t size, int64_t time_ns);

/* The oldest has index 0. Past the newest come those that will be written next. */
static inline void *time_ring_at(const struct time_ring *ring, size_t size, uint32_t index)
{
	return ring->records + ((ring->next + index - ring->count) & (ring->capacity - 1U)) * size;
}

/* NULL if none ends after TIME_NS. */
static inline const void *time_ring_after(const struct time_ring *ring, size_t size,
					  int64_t time_ns)
{
	uint32_t index = time_ring_search(ring, size, time_ns);

	return index < ring->count ? time_ring_at(ring, size, index) : NULL;
}

/* Returns the record to fill. The first records lie in OWNER's arena, unless it is NULL. */
static inline void *time_ring_push(struct ring_pool *pool, struct time_ring *ring, size_t size,
				   uint32_t limit, struct task *owner)
{
	if (unlikely(ring->next == ring->capacity))
		time_ring_wrap(pool, ring, size, limit, owner);
	ring->count = (uint16_t)MIN(ring->count + 1, ring->capacity);
	prefetch((uintptr_t)time_ring_at(ring, size, ring->count + 2U));
	return ring->records + ring->next++ * size;
}

static inline int64_t overlap_ns(int64_t start_ns, int64_t end_ns, int64_t other_start_ns,
				 int64_t other_end_ns)
{
	return MIN(end_ns, other_end_ns) - MAX(start_ns, other_start_ns);
}
