#include "analyze/commands/export/protobuf.h"

#include "common/hash.h"
#include "common/printable.h"

void put_bytes(struct bytes *out, unsigned field, struct bytes *content)
{
	put_length(out, field, content->size);
	bytes_append(out, content->data, content->size);
	content->size = 0;
}

void end_long_message(struct bytes *out, size_t start)
{
	uint8_t length[LONGEST_VARINT];
	size_t size = out->size - start;
	size_t more = (size_t)(put_varint(length, size) - length) - 1;

	bytes_extend(out, more);
	memmove(out->data + start + more, out->data + start, size);
	memcpy(out->data + start - 1, length, 1 + more);
}

void put_text(struct bytes *out, unsigned field, const char *text)
{
	size_t start = begin_message(out, field);

	printable_append(out, text);
	end_message(out, start);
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
