#include "analyze/trace/payload_cache.h"

#include "common/hash.h"
#include "common/mem.h"

enum {
	SLOTS = 4096,
	LONGEST_KEPT = 2048,
};

struct cached_payload {
	XXH128_hash_t hash;
	struct bytes made;
};

bool payload_cache_append(struct payload_cache *cache, const struct trace *trace,
			  const struct event *event, struct bytes *out)
{
	cache->missed = NULL;
	/* Only a payload of ftrace's holds all that its event says. */
	if (!event->type->format)
		return false;
	if (unlikely(!cache->slots))
		cache->slots = xcalloc(SLOTS, sizeof(*cache->slots));

	/* A recording that is followed brings new symbols, which may name an address in it. */
	uint64_t seed = (uint64_t)trace->kernel_image.symbols.all.count << 32 |
			(uint64_t)event->type->index << 8 | event->kind;
	XXH128_hash_t hash = XXH3_128bits_withSeed(event->raw, event->raw_size, seed);
	struct cached_payload *slot = &cache->slots[hash.low64 % SLOTS];

	if (XXH128_isEqual(hash, slot->hash)) {
		bytes_append(out, slot->made.data, slot->made.size);
		return true;
	}
	slot->hash = hash;
	cache->missed = slot;
	cache->start = out->size;
	return false;
}

void payload_cache_keep(struct payload_cache *cache, const struct bytes *out)
{
	struct cached_payload *slot = cache->missed;

	if (!slot)
		return;
	slot->made.size = 0;
	if (out->size - cache->start <= LONGEST_KEPT)
		bytes_append(&slot->made, out->data + cache->start, out->size - cache->start);
	else
		slot->hash = (XXH128_hash_t){ 0 };
}

void payload_cache_free(struct payload_cache *cache)
{
	for (size_t i = 0; cache->slots && i < SLOTS; i++)
		bytes_free(&cache->slots[i].made);
	free(cache->slots);
}
