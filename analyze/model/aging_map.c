#include "analyze/model/aging_map.h"

enum {
	FEWEST_TO_PRUNE = 1024
};

/* By the time of the pruning before, as all seem over when a frozen machine thaws. */
static bool was_over(const void *context, const void *value)
{
	const struct aging_map *map = context;

	return map->is_over(map->context, value, map->pruned_ns);
}

static void make_room(struct aging_map *map)
{
	if (map->model->trace->is_followed && !map->until_pruning--) {
		map_prune(&map->newer, was_over, map, map->free_value);
		map_prune(&map->older, was_over, map, map->free_value);
		map->until_pruning =
			MAX(FEWEST_TO_PRUNE, (map->newer.count + map->older.count) / 16);
		map->pruned_ns = map->model->now_ns;
	}
	if (map->newer.count == map->generation_size) {
		map_clear(&map->older, map->free_value);
		map->older = map->newer;
		map->newer = (struct map){ 0 };
	}
}

void *aging_map_renew(struct aging_map *map, uint64_t a, uint64_t b, size_t size)
{
	void *value = map_get(&map->newer, a, b);

	if (value)
		return value;
	value = map_remove(&map->older, a, b);
	make_room(map);
	value = value ? value : xcalloc(1, size);
	map_put(&map->newer, a, b, value);
	return value;
}

void aging_map_remove(struct aging_map *map, uint64_t a, uint64_t b)
{
	map->free_value(map_remove(&map->newer, a, b));
}

void aging_map_free(struct aging_map *map)
{
	map_clear(&map->newer, map->free_value);
	map_clear(&map->older, map->free_value);
}
