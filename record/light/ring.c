#include "record/light/ring.h"

#include <errno.h>

#include "record/write/stream.h"

#define SORT_EVERY_NS (50 * NS_PER_MS)
#define COLLECT_EVERY_NS (200 * NS_PER_MS)
/* A hypervisor can take the CPU away between an event's time and its writing. */
#define HELD_NS ((int64_t)BACKDATED_NS + 50 * NS_PER_MS)

struct held_event {
	int64_t time_ns;
	size_t offset, size; /* of all of it, in `events` */
};

struct light_ring {
	struct output_ring output;
	struct histograms *histograms;
	struct event_queue *queue;
	int64_t collected_ns, sorted_ns;
	struct bytes events, kept;
	VECTOR(struct held_event) order;
};

static int by_time(const void *left, const void *right)
{
	const struct held_event *a = left, *b = right;

	if (a->time_ns != b->time_ns)
		return a->time_ns < b->time_ns ? -1 : 1;
	return (a->offset > b->offset) - (a->offset < b->offset);
}

static void sort_events(struct light_ring *self)
{
	struct light_header header;

	self->order.count = 0;
	for (size_t offset = 0; offset < self->events.size; offset += header.size) {
		memcpy(&header, self->events.data + offset, sizeof(header));
		*vector_push(&self->order) =
			(struct held_event){ (int64_t)header.time_ns, offset, header.size };
	}
	if (self->order.count)
		qsort(self->order.at, self->order.count, sizeof(*self->order.at), by_time);
}

/* Stores those before UNTIL_NS, and keeps the rest. */
static void store_events(struct light_ring *self, struct stream *stream, int64_t until_ns)
{
	struct bytes all = self->events;

	sort_events(self);
	self->kept.size = 0;
	for (const struct held_event *at = self->order.at; at < vector_end(&self->order); at++) {
		if (at->time_ns < until_ns)
			stream_add(stream, at->time_ns, all.data + at->offset + LIGHT_PAYLOAD_START,
				   (uint32_t)(at->size - LIGHT_PAYLOAD_START));
		else
			bytes_append(&self->kept, all.data + at->offset, at->size);
	}
	self->events = self->kept;
	self->kept = all;
}

static int64_t drain(struct ring *ring, struct stream *stream, int64_t now_ns)
{
	struct light_ring *self = (struct light_ring *)ring;
	size_t unread = perf_ring_unread(&self->output.perf);
	struct light_header header;
	uint32_t size;

	for (const uint8_t *record; (record = output_ring_next(&self->output, &size));) {
		memcpy(&header, record, sizeof(header));
		bytes_append(&self->events, record, header.size);
	}
	if (self->queue) {
		pthread_mutex_lock(&self->queue->lock);
		bytes_append(&self->events, self->queue->events.data, self->queue->events.size);
		self->queue->events.size = 0;
		pthread_mutex_unlock(&self->queue->lock);
	}
	/* They are dated back too, so that the last ones lie within the recording. */
	if (self->histograms && now_ns - self->collected_ns >= COLLECT_EVERY_NS) {
		self->collected_ns = now_ns;
		histograms_collect(self->histograms,
				   now_ns == INT64_MAX ? stream->drained_ns
						       : now_ns - (int64_t)BACKDATED_NS,
				   &self->events);
	}
	/* Sorting again and again would make a busy ring busier. */
	if (now_ns - self->sorted_ns >= SORT_EVERY_NS) {
		self->sorted_ns = now_ns;
		stream->withheld_ns = now_ns - HELD_NS;
		store_events(self, stream, stream->withheld_ns);
	}

	uint64_t lost = output_ring_take_loss(&self->output, now_ns);

	if (lost) {
		store_events(self, stream, INT64_MAX);
		stream_gap(stream, lost, monotonic_ns());
	}
	return (int64_t)unread;
}

static uint8_t scan_chunk(const struct ring *ring, const struct encoder *chunk,
			  address_list *addresses)
{
	struct light_stack stack;

	(void)ring;
	for (uint32_t i = 0, size; i < encoder_payload_count(chunk); i++) {
		const uint8_t *payload = encoder_payload(chunk, i, &size);

		if (size != sizeof(stack) - LIGHT_PAYLOAD_START)
			continue;
		memcpy((uint8_t *)&stack + LIGHT_PAYLOAD_START, payload, size);
		light_stack_addresses(&stack, addresses);
	}
	return 0;
}

void light_stack_addresses(const struct light_stack *stack, address_list *addresses)
{
	for (int64_t i = 0; stack->header.id == LIGHT_STACK && i < stack->size; i++)
		*vector_push(addresses) = stack->caller[i];
}

static void close_ring(struct ring *ring)
{
	struct light_ring *self = (struct light_ring *)ring;

	perf_ring_close(&self->output.perf);
	bytes_free(&self->events);
	bytes_free(&self->kept);
	free(self->order.at);
	free(self->histograms);
	free(self);
}

struct ring *light_ring_open(struct program *program, int cpu, size_t size,
			     struct histograms *histograms, struct event_queue *queue)
{
	static const struct ring_ops ops = { drain, output_ring_final_loss, scan_chunk, close_ring,
					     output_ring_level };
	struct light_ring *self = xcalloc(1, sizeof(*self));

	self->histograms = histograms;
	self->queue = queue;
	if (output_ring_open(&self->output, &ops, program, "light", cpu, size))
		return &self->output.ring;

	int error = errno;

	close_ring(&self->output.ring);
	errno = error;
	return NULL;
}
