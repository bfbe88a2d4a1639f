#include "common/reorder_buffer.h"

void reorder_buffer_add(struct reorder_buffer *buffer, int64_t time_ns, const void *record,
			size_t size)
{
	*vector_push(&buffer->records) = (struct held_record){ time_ns, buffer->data.size, size };
	bytes_append(&buffer->data, record, size);
}

static int by_time(const void *left, const void *right)
{
	const struct held_record *a = left, *b = right;

	if (a->time_ns != b->time_ns)
		return a->time_ns < b->time_ns ? -1 : 1;
	return (a->offset > b->offset) - (a->offset < b->offset);
}

void reorder_buffer_release(struct reorder_buffer *buffer, int64_t until_ns, record_taker *take,
			    void *context)
{
	struct bytes all = buffer->data;
	size_t count = buffer->records.count;

	if (count)
		qsort(buffer->records.at, count, sizeof(struct held_record), by_time);
	buffer->data = buffer->spare;
	buffer->spare = all;
	buffer->data.size = buffer->records.count = 0;
	for (size_t i = 0; i < count; i++) {
		struct held_record held = buffer->records.at[i];

		if (held.time_ns < until_ns)
			take(context, held.time_ns, all.data + held.offset, held.size);
		else
			reorder_buffer_add(buffer, held.time_ns, all.data + held.offset, held.size);
	}
}

void reorder_buffer_free(struct reorder_buffer *buffer)
{
	bytes_free(&buffer->data);
	bytes_free(&buffer->spare);
	free(buffer->records.at);
}
