#include "analyze/stalls/history/time_ring.h"

#include "analyze/model/prefetch.h"

enum {
	SHARED_RECORDS = 1 << 17,
	RECORDS_PER_CPU = 1 << 12,
};

static int64_t end_of(const struct time_ring *ring, size_t size, uint32_t index)
{
	return *(const int64_t *)time_ring_at(ring, size, index);
}

void time_ring_free(struct ring_pool *pool, struct time_ring *ring, const struct task *owner)
{
	pool->records -= ring->capacity;
	if (owner)
		task_free(owner, ring->records);
	else
		free(ring->records);
	*ring = (struct time_ring){ 0 };
}

static bool may_grow(const struct ring_pool *pool, const struct time_ring *ring, size_t size,
		     uint32_t limit)
{
	if (ring->capacity >= limit)
		return false;

	int64_t allowed = SHARED_RECORDS + (int64_t)RECORDS_PER_CPU * pool->model->trace->cpu_count;

	/* A lap overwrites them all, so most of them have to be old. */
	return pool->records < allowed &&
	       pool->model->now_ns - end_of(ring, size, ring->count * 3U / 4) < HISTORY_HORIZON_NS;
}

void time_ring_wrap(struct ring_pool *pool, struct time_ring *ring, size_t size, uint32_t limit,
		    struct task *owner)
{
	/* Nobody goes without a first ring. */
	if (ring->capacity && !may_grow(pool, ring, size, limit)) {
		ring->next = 0;
		return;
	}

	uint16_t count = ring->count, capacity = (uint16_t)MAX(count * 2, FIRST_RING_RECORDS);
	char *records = owner ? task_alloc(owner, capacity * size) : xmalloc(capacity * size);

	if (count)
		memcpy(records, ring->records, count * size);
	time_ring_free(pool, ring, owner);
	pool->records += capacity;
	*ring = (struct time_ring){ records, capacity, count, count };
}

uint32_t time_ring_search(const struct time_ring *ring, size_t size, int64_t time_ns)
{
	uint32_t low = 0, high = ring->count;

	while (low < high) {
		uint32_t middle = (low + high) / 2;

		if (end_of(ring, size, middle) > time_ns)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}
