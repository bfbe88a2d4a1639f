/* A hash map from two integers to a pointer, fast enough to use for every event. */
#pragma once

#include "common/base.h"
#include "common/golden_ratio.h"

struct map_slot {
	uint64_t a, b;
	void *value; /* NULL in a free slot */
};

/* Starts as { 0 }. To walk it, look at the `capacity` slots. */
struct map {
	struct map_slot *slots;
	size_t count, capacity;
};

static inline size_t map_index(const struct map *map, uint64_t a, uint64_t b)
{
	uint64_t hash = a * GOLDEN_RATIO_64;

	hash = (hash ^ hash >> 32 ^ b) * GOLDEN_RATIO_64;
	return (size_t)(hash >> 32) & (map->capacity - 1);
}

/* Where a search for the key starts, to be prefetched. The map is not empty. */
static inline const struct map_slot *map_home(const struct map *map, uint64_t a, uint64_t b)
{
	return &map->slots[map_index(map, a, b)];
}

/* The key's slot, or the free one where it would go. The map has slots. */
static inline struct map_slot *map_probe(const struct map *map, uint64_t a, uint64_t b)
{
	for (size_t i = map_index(map, a, b);; i = (i + 1) & (map->capacity - 1)) {
		struct map_slot *slot = &map->slots[i];

		if (!slot->value || (slot->a == a && slot->b == b))
			return slot;
	}
}

static inline void *map_get(const struct map *map, uint64_t a, uint64_t b)
{
	return map->count ? map_probe(map, a, b)->value : NULL;
}

/* VALUE is not NULL. Returns the value that it replaces, or NULL. Replacing moves no slot. */
void *map_put(struct map *map, uint64_t a, uint64_t b, void *value);
/* Returns the value, or NULL. */
void *map_remove(struct map *map, uint64_t a, uint64_t b);
/* Removes and frees each value that IS_OVER. */
void map_prune(struct map *map, bool (*is_over)(const void *context, const void *value),
	       const void *context, void (*free_value)(void *value));
/* Leaves the map empty and usable. FREE_VALUE may be NULL. */
void map_clear(struct map *map, void (*free_value)(void *value));
