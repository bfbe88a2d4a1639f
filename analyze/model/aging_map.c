#include "analyze/model/aging_map.h"

enum {
	FEWEST_TO_PRUNE = 1024
};

/* Removing an entry moves later ones back, so its slot is looked at again. */
static void prune(const struct aging_map *map, struct map *generation)
{
	for (size_t i = 0; i < generation->capacity;) {
		struct map_slot slot = generation->slots[i];

		if (slot.value && map->is_over(map->context, slot.value, map->pruned_ns))
			map->free_value(map_remove(generation, slot.a, slot.b));
		else
			i++;
	}
}

static void make_room(struct aging_map *map)
{
	/* By the time of the pruning before, as all seem over when a frozen machine thaws. */
	if (map->model->trace->is_followed && !map->until_pruning--) {
		prune(map, &map->newer);
		prune(map, &map->older);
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
