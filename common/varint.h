/* Numbers of seven bits to a byte, the lowest first. */
#pragma once

#include "common/base.h"

/* Moves *AT past the number, which the end of the SIZE bytes may cut short. */
static inline uint64_t take_varint(const uint8_t *data, uint64_t size, uint64_t *at)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64 && *at < size; shift += 7) {
		uint8_t byte = data[(*at)++];

		value |= (uint64_t)(byte & 127) << shift;
		if (byte < 128)
			break;
	}
	return value;
}

/* Returns how many of the SIZE bytes it took, or 0 if they hold no whole varint. */
static inline size_t read_varint(const uint8_t *data, size_t size, uint64_t *number)
{
	uint64_t taken = 0;

	*number = take_varint(data, size, &taken);
	return taken && data[taken - 1] < 128 ? (size_t)taken : 0;
}

static inline int64_t from_zigzag(uint64_t number)
{
	return (int64_t)(number >> 1 ^ -(number & 1));
}
