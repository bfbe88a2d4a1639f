/* A growing run of bytes, and little-endian integers. */
#pragma once

#include <endian.h>
#include <string.h>

#include "common/base.h"

/* Starts as { 0 }. Setting `size` to 0 empties it and keeps the memory. */
struct bytes {
	uint8_t *data;
	size_t size, capacity;
};

/* Makes room for SIZE more. */
void bytes_grow(struct bytes *bytes, size_t size);

/* Adds SIZE bytes for the caller to fill, and returns the first. */
static inline __attribute__((returns_nonnull)) uint8_t *bytes_extend(struct bytes *bytes,
								     size_t size)
{
	if (unlikely(!bytes->data || size > bytes->capacity - bytes->size))
		bytes_grow(bytes, size);
	bytes->size += size;
	return bytes->data + bytes->size - size;
}

static inline void bytes_append(struct bytes *bytes, const void *data, size_t size)
{
	if (size)
		memcpy(bytes_extend(bytes, size), data, size);
}

void bytes_puts(struct bytes *bytes, const char *text);
void bytes_printf(struct bytes *bytes, const char *format, ...) PRINTF_LIKE(2);
/* Pads what it has from START on with blanks. */
void bytes_pad(struct bytes *bytes, size_t start, size_t width, bool is_in_front);
/* The contents as a C string, valid until the next change. */
char *bytes_text(struct bytes *bytes) __attribute__((returns_nonnull));
void bytes_free(struct bytes *bytes);

static inline uint32_t load_le32(const void *from)
{
	uint32_t value;

	memcpy(&value, from, sizeof(value));
	return le32toh(value);
}

static inline uint64_t load_le64(const void *from)
{
	uint64_t value;

	memcpy(&value, from, sizeof(value));
	return le64toh(value);
}

static inline void store_le32(void *to, uint32_t value)
{
	value = htole32(value);
	memcpy(to, &value, sizeof(value));
}

static inline void store_le64(void *to, uint64_t value)
{
	value = htole64(value);
	memcpy(to, &value, sizeof(value));
}
