#include "common/map.h"

#include "common/mem.h"

static void grow(struct map *map)
{
	struct map old = *map;

	map->capacity = MAX(old.capacity * 2, 8);
	map->slots = xcalloc(map->capacity, sizeof(*map->slots));
	for (size_t i = 0; i < old.capacity; i++)
		if (old.slots[i].value)
			*map_probe(map, old.slots[i].a, old.slots[i].b) = old.slots[i];
	free(old.slots);
}

void *map_put(struct map *map, uint64_t a, uint64_t b, void *value)
{
	if (map->count * 3 >= map->capacity * 2 && !map_get(map, a, b))
		grow(map);

	struct map_slot *slot = map_probe(map, a, b);
	void *old = slot->value;

	map->count += !old;
	*slot = (struct map_slot){ a, b, value };
	return old;
}

void *map_remove(struct map *map, uint64_t a, uint64_t b)
{
	struct map_slot *slot = map->count ? map_probe(map, a, b) : NULL;

	if (!slot || !slot->value)
		return NULL;

	void *value = slot->value;
	size_t mask = map->capacity - 1, hole = (size_t)(slot - map->slots);

	/* Moves later entries back, so that no probe ends early at the hole. */
	for (size_t i = (hole + 1) & mask; map->slots[i].value; i = (i + 1) & mask) {
		size_t home = map_index(map, map->slots[i].a, map->slots[i].b);

		if (((i - home) & mask) >= ((i - hole) & mask)) {
			map->slots[hole] = map->slots[i];
			hole = i;
		}
	}
	map->slots[hole].value = NULL;
	map->count--;
	return value;
}

/* Removing an entry moves later ones back, so its slot is looked at again. */
void map_prune(struct map *map, bool (*is_over)(const void *context, const void *value),
	       const void *context, void (*free_value)(void *value))
{
	for (size_t i = 0; i < map->capacity;) {
		struct map_slot slot = map->slots[i];

		if (slot.value && is_over(context, slot.value))
			free_value(map_remove(map, slot.a, slot.b));
		else
			i++;
	}
}

void map_clear(struct map *map, void (*free_value)(void *value))
{
	for (size_t i = 0; free_value && i < map->capacity; i++)
		if (map->slots[i].value)
			free_value(map->slots[i].value);
	free(map->slots);
	*map = (struct map){ 0 };
}
