/*
 * With one request at a time, the two ends take turns. With several, two requests come in a row,
 * and later two answers. HTTP/1.1 looks so only if a header and a body come apart both ways, and
 * those differ in size, whereas two requests are alike.
 */
#include "analyze/model/requests/multiplexing.h"

enum {
	/* MySQL closes a statement with 9 bytes, and gets no answer. HTTP/2 asks with more. */
	SMALLEST_REQUEST_BYTES = 10,
	/* From here on, messages may be an upload's segments. */
	SEGMENT_BYTES = 1000,
	ENOUGH_OVERLAPS = 4,
};

#define OVERTAKEN_NS (20 * NS_PER_MS)

static bool are_alike(uint32_t a, uint32_t b)
{
	return MIN(a, b) >= SMALLEST_REQUEST_BYTES && MAX(a, b) < SEGMENT_BYTES &&
	       2 * MAX(a, b) <= 3 * MIN(a, b);
}

void overlaps_add_unanswered(struct overlaps *self, int64_t former_ns, uint32_t former_size,
			     uint32_t size)
{
	if (are_alike(former_size, size) && !self->owed++) {
		self->since_ns = former_ns;
		self->was_overtaken = false;
	}
}

void overlaps_add_unasked(struct overlaps *self, struct endpoint *endpoint, int64_t time_ns)
{
	if (!self->owed)
		return;
	self->owed--;
	endpoint->overlaps = (uint8_t)MIN(endpoint->overlaps + 1, ENOUGH_OVERLAPS);
	if (endpoint->overlaps == ENOUGH_OVERLAPS ||
	    (self->was_overtaken && time_ns - self->since_ns >= OVERTAKEN_NS))
		self->is_multiplexed = endpoint->is_multiplexed = true;
}
