/* Steps through the events of a piece of a ring. This is the recorder's innermost loop. */
#pragma once

#include <endian.h>
#include <string.h>

#include "common/base.h"

/* An event starts with 5 bits of type and 27 of time. Types 1 to 28 are its length in words. */
enum ring_event_type {
	RING_EVENT_LONG = 0,
	RING_EVENT_PADDING = 29,
	RING_EVENT_TIME_EXTEND = 30,
	RING_EVENT_TIME_STAMP = 31,
};

enum {
	RING_TYPE_BITS = 5,
	RING_DELTA_BITS = 27,
	RING_WORD = 4,
};

struct ring_cursor {
	const uint8_t *at, *end;
	int64_t time_ns;
};

static inline uint32_t ring_word(const uint8_t *at)
{
	uint32_t word;

	memcpy(&word, at, sizeof(word));
	return word;
}

/* Returns the next payload and sets `time_ns` to its time; NULL at the end. */
static inline const uint8_t *ring_cursor_next(struct ring_cursor *cursor, uint32_t *size)
{
	const bool little = BYTE_ORDER == LITTLE_ENDIAN;

	while (cursor->end - cursor->at >= 2 * RING_WORD) {
		const uint8_t *body = cursor->at + RING_WORD;
		uint32_t header = ring_word(cursor->at);
		uint32_t type =
			little ? header % (1U << RING_TYPE_BITS) : header >> RING_DELTA_BITS;
		uint32_t delta =
			little ? header >> RING_TYPE_BITS : header % (1U << RING_DELTA_BITS);
		uint32_t length = type * RING_WORD;

		if (unlikely(type >= RING_EVENT_TIME_EXTEND)) {
			int64_t wide = (int64_t)ring_word(body) << RING_DELTA_BITS | delta;

			cursor->time_ns =
				type == RING_EVENT_TIME_STAMP ? wide : cursor->time_ns + wide;
			cursor->at = body + RING_WORD;
			continue;
		}
		if (unlikely(type == RING_EVENT_LONG || type == RING_EVENT_PADDING)) {
			/* Padding without a time fills the rest of the page. */
			if (type == RING_EVENT_PADDING && delta == 0)
				break;
			length = ring_word(body) - RING_WORD;
			body += RING_WORD;
		}
		if (unlikely(length > (size_t)(cursor->end - body)))
			break;
		cursor->at = body + length;
		if (unlikely(type == RING_EVENT_PADDING)) {
			/* A discarded event keeps its time, but the kernel spells a time of 0 as 1.
			 */
			cursor->time_ns += delta == 1 ? 0 : delta;
			continue;
		}
		cursor->time_ns += delta;
		*size = length;
		return body;
	}
	return NULL;
}
