/*
 * A map of things that can end without an event, such as a timer that is cancelled. A follower
 * prunes those that are over. In any case only two generations are kept, so the oldest make way.
 */
#pragma once

#include "analyze/model/model.h"

/* The owner sets the first group, and the rest starts as zeros. */
struct aging_map {
	const struct model *model;
	size_t generation_size;
	/* True if VALUE has been of no use since TIME_NS. */
	bool (*is_over)(const void *context, const void *value, int64_t time_ns);
	const void *context;
	void (*free_value)(void *value);

	struct map newer, older;
	size_t until_pruning; /* in new keys */
	int64_t pruned_ns;
};

static inline void *aging_map_get(const struct aging_map *map, uint64_t a, uint64_t b)
{
	void *value = map_get(&map->newer, a, b);

	return value ? value : map_get(&map->older, a, b);
}

/* Returns the key's value, which counts as new again, or else a new one of SIZE zeros. */
void *aging_map_renew(struct aging_map *map, uint64_t a, uint64_t b, size_t size);
/* Frees the value of a key that has just been renewed. */
void aging_map_remove(struct aging_map *map, uint64_t a, uint64_t b);
void aging_map_free(struct aging_map *map);
