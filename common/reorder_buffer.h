/* Holds records that come a little out of order, and gives them back by time. */
#pragma once

#include "common/bytes.h"
#include "common/mem.h"

struct held_record {
	int64_t time_ns;
	size_t offset, size;
};

/* Starts as { 0 }. */
struct reorder_buffer {
	struct bytes data, spare;
	VECTOR(struct held_record) records;
};

typedef void record_taker(void *context, int64_t time_ns, const void *record, size_t size);

/* Records whose sizes are all multiples of 8 stay aligned to that. */
void reorder_buffer_add(struct reorder_buffer *buffer, int64_t time_ns, const void *record,
			size_t size);
/* Gives up those before UNTIL_NS. Records of one time keep their order. */
void reorder_buffer_release(struct reorder_buffer *buffer, int64_t until_ns, record_taker *take,
			    void *context);
void reorder_buffer_free(struct reorder_buffer *buffer);
