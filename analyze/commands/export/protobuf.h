/* Protocol buffers' wire format, as far as the exports write it. */
#pragma once

#include "common/bytes.h"
#include "common/map.h"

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

static inline void put_number(struct bytes *out, unsigned field, uint64_t number)
{
	put_head(out, field, WIRE_NUMBER, number);
}

/* The caller adds that many bytes. */
static inline void put_length(struct bytes *out, unsigned field, size_t length)
{
	put_head(out, field, WIRE_BYTES, length);
}

/* For a message that is put together in place. Returns its start, for end_message(). */
static inline size_t begin_message(struct bytes *out, unsigned field)
{
	put_length(out, field, 0);
	return out->size;
}

void end_long_message(struct bytes *out, size_t start);

/* Nearly all are short enough for their length to take one byte. */
static inline void end_message(struct bytes *out, size_t start)
{
	if (likely(out->size - start < 128))
		out->data[start - 1] = (uint8_t)(out->size - start);
	else
		end_long_message(out, start);
}

/* For a message that was put together in CONTENT, which it empties. */
void put_bytes(struct bytes *out, unsigned field, struct bytes *content);
/* A string has to be valid UTF-8, so TEXT is made printable. */
void put_text(struct bytes *out, unsigned field, const char *text);
/*
 * For messages whose first field is an id, which MESSAGE lacks. Returns the id, and writes the
 * message unless IDS has an equal one. MESSAGE is freed.
 */
uint64_t put_once(struct map *ids, struct bytes *out, unsigned field, struct bytes *message);
