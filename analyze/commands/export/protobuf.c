#include "analyze/commands/export/protobuf.h"

#include "common/hash.h"
#include "common/printable.h"

enum {
	WIRE_NUMBER = 0,
	WIRE_BYTES = 2,
	LONGEST_VARINT = 10,
};

static inline uint8_t *put_varint(uint8_t *at, uint64_t number)
{
	for (; number > 127; number >>= 7)
		*at++ = (uint8_t)(number | 128);
	*at++ = (uint8_t)number;
	return at;
}

/* NUMBER is the field's value, or its length. */
static inline void put_head(struct bytes *out, unsigned field, unsigned wire, uint64_t number)
{
	uint8_t *at = bytes_extend(out, 2 * LONGEST_VARINT);

	at = put_varint(put_varint(at, field << 3 | wire), number);
	out->size = (size_t)(at - out->data);
}

void put_number(struct bytes *out, unsigned field, uint64_t number)
{
	put_head(out, field, WIRE_NUMBER, number);
}

void put_bytes(struct bytes *out, unsigned field, struct bytes *content)
{
	put_head(out, field, WIRE_BYTES, content->size);
	bytes_append(out, content->data, content->size);
	content->size = 0;
}

/* Nearly every string is short enough for its length to take one byte. */
void put_text(struct bytes *out, unsigned field, const char *text)
{
	size_t start = out->size;

	put_head(out, field, WIRE_BYTES, 0);

	size_t first = out->size;

	printable_append(out, text);
	if (out->size - first < 128) {
		out->data[first - 1] = (uint8_t)(out->size - first);
		return;
	}

	struct bytes content = { 0 };

	bytes_append(&content, out->data + first, out->size - first);
	out->size = start;
	put_bytes(out, field, &content);
	bytes_free(&content);
}

uint64_t put_once(struct map *ids, struct bytes *out, unsigned field, struct bytes *message)
{
	XXH128_hash_t hash = XXH3_128bits_withSeed(message->data, message->size, field);
	uint64_t id = (uintptr_t)map_get(ids, hash.low64, hash.high64);

	if (!id) {
		id = ids->count + 1;
		map_put(ids, hash.low64, hash.high64, (void *)(uintptr_t)id);
		put_number(message, 1, id);
		put_bytes(out, field, message);
	}
	bytes_free(message);
	return id;
}
