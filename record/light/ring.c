#include "record/light/ring.h"

#include <errno.h>

#include "common/reorder_buffer.h"
#include "record/write/stream.h"

#define SORT_EVERY_NS (50 * NS_PER_MS)
#define COLLECT_EVERY_NS (200 * NS_PER_MS)
/* A hypervisor can take the CPU away between an event's time and its writing. */
#define HELD_NS ((int64_t)BACKDATED_NS + 50 * NS_PER_MS)

struct light_ring {
	struct output_ring output;
	struct histograms *histograms;
	struct event_queue *queue;
	int64_t collected_ns, sorted_ns;
	struct reorder_buffer held;
};

/* Returns its size. */
static size_t hold(struct light_ring *self, const uint8_t *event)
{
	struct light_header header;

	memcpy(&header, event, sizeof(header));
	reorder_buffer_add(&self->held, (int64_t)header.time_ns, event + LIGHT_PAYLOAD_START,
			   header.size - LIGHT_PAYLOAD_START);
	return header.size;
}

static void hold_all(struct light_ring *self, struct bytes *events)
{
	for (size_t offset = 0; offset < events->size;)
		offset += hold(self, events->data + offset);
	events->size = 0;
}

static void store(void *stream, int64_t time_ns, const void *payload, size_t size)
{
	stream_add(stream, time_ns, payload, (uint32_t)size);
}

static int64_t drain(struct ring *ring, struct stream *stream, int64_t now_ns)
{
	struct light_ring *self = (struct light_ring *)ring;
	size_t unread = perf_ring_unread(&self->output.perf);
	uint32_t size;

	for (const uint8_t *record; (record = output_ring_next(&self->output, &size));)
		hold(self, record);
	if (self->queue) {
		pthread_mutex_lock(&self->queue->lock);
		hold_all(self, &self->queue->events);
		pthread_mutex_unlock(&self->queue->lock);
	}
	/* They are dated back too, so that the last ones lie within the recording. */
	if (self->histograms && now_ns - self->collected_ns >= COLLECT_EVERY_NS) {
		struct bytes counts = { 0 };

		self->collected_ns = now_ns;
		histograms_collect(self->histograms,
				   now_ns == INT64_MAX ? stream->drained_ns
						       : now_ns - (int64_t)BACKDATED_NS,
				   &counts);
		hold_all(self, &counts);
		bytes_free(&counts);
	}
	/* Sorting again and again would make a busy ring busier. */
	if (now_ns - self->sorted_ns >= SORT_EVERY_NS) {
		self->sorted_ns = now_ns;
		stream->withheld_ns = now_ns - HELD_NS;
		reorder_buffer_release(&self->held, stream->withheld_ns, store, stream);
	}

	uint64_t lost = output_ring_take_loss(&self->output, now_ns);

	if (lost) {
		reorder_buffer_release(&self->held, INT64_MAX, store, stream);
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
	reorder_buffer_free(&self->held);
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
