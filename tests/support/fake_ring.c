#include "tests/support/fake_ring.h"

#include <errno.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "common/format/codec.h"

enum {
	PAGE_DATA = 4080,
	LARGEST_SHORT_PAYLOAD = 112,
	LARGEST_OVERHEAD = 16,
	DRIFT_PER_GAP = 48,
	DELTA_LIMIT = 1 << 27,
};

struct page {
	int64_t start_ns;
	size_t size, events;
	uint8_t data[PAGE_DATA];
};

/* Pages are numbered as they are begun. The reader holds one outside the ring, as in the kernel. */
struct fake_ring {
	int fd;
	pthread_mutex_t lock;
	struct page *pages, held;
	size_t capacity, oldest, next;
	size_t consumed, drift;
	uint64_t overrun, unreported;
	int64_t last_ns;
};

static struct fake_ring *fake_of(struct ring *ring)
{
	return ((struct ftrace_ring *)ring)->state;
}

static enum ring_result next(struct ftrace_ring *ring, struct page_range *range)
{
	struct fake_ring *fake = ring->state;
	eventfd_t ignored;

	pthread_mutex_lock(&fake->lock);
	*range = (struct page_range){ 0 };
	if (fake->consumed == fake->held.size && fake->oldest < fake->next) {
		fake->held = fake->pages[fake->oldest++ % fake->capacity];
		fake->consumed = 0;
		range->page.follows_loss = fake->unreported;
		range->page.lost = fake->oldest % 2 ? (int64_t)fake->unreported : 0;
		fake->drift += fake->unreported ? DRIFT_PER_GAP : 0;
		fake->unreported = 0;
	}
	range->page.events = (struct ring_cursor){ .at = fake->held.data + fake->consumed,
						   .end = fake->held.data + fake->held.size,
						   .time = fake->held.start_ns };
	range->starts_page = !fake->consumed;

	bool is_empty = fake->consumed == fake->held.size;

	fake->consumed = fake->held.size;
	if (is_empty)
		eventfd_read(fake->fd, &ignored);
	pthread_mutex_unlock(&fake->lock);
	return is_empty ? RING_EMPTY : RING_DATA;
}

static uint64_t overrun(struct ftrace_ring *ring)
{
	struct fake_ring *fake = ring->state;

	pthread_mutex_lock(&fake->lock);

	uint64_t count = fake->overrun;

	pthread_mutex_unlock(&fake->lock);
	return count;
}

static bool counters(const struct ftrace_ring *ring, struct ring_counters *counters)
{
	struct fake_ring *fake = ring->state;

	pthread_mutex_lock(&fake->lock);

	size_t unread = fake->held.size - fake->consumed;

	for (size_t i = fake->oldest; i < fake->next; i++)
		unread += fake->pages[i % fake->capacity].size;
	*counters = (struct ring_counters){ unread > 0, unread + fake->drift, fake->overrun, 0 };
	pthread_mutex_unlock(&fake->lock);
	return true;
}

static void detach(struct ftrace_ring *ring)
{
	struct fake_ring *fake = ring->state;

	free(fake->pages);
	free(fake);
}

struct ring *fake_ring_new(size_t pages, int cpu, const struct payload_layouts *layouts)
{
	static const struct ring_backend backend = {
		"fake", NULL, next, overrun, detach, counters
	};
	struct ring_settings settings = { &backend, (int64_t)pages * PAGE_DATA,
					  .payload_layouts = layouts,
					  .wake_at = INT64_C(2) * PAGE_DATA, .name = "system" };
	struct ftrace_ring *ring = ftrace_ring_new(&settings, cpu);
	struct fake_ring *fake = ring->state = xmalloc(sizeof(*fake));

	*fake = (struct fake_ring){
		.fd = eventfd(0, EFD_NONBLOCK),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.pages = xcalloc(pages, sizeof(struct page)),
		.capacity = pages,
	};
	ring->ring.fd = fake->fd;
	ring->ring.is_ftrace = true;
	return &ring->ring;
}

static struct page *page_with_room(struct fake_ring *fake, int64_t time_ns, size_t size)
{
	struct page *page = fake->oldest == fake->next
				    ? &fake->held
				    : &fake->pages[(fake->next - 1) % fake->capacity];

	if (page->size && page->size + size + LARGEST_OVERHEAD <= PAGE_DATA)
		return page;
	page = &fake->pages[fake->next++ % fake->capacity];
	if (fake->next - fake->oldest > fake->capacity) {
		fake->oldest++;
		fake->overrun += page->events;
		fake->unreported += page->events;
	}
	if (fake->next - fake->oldest > 1)
		eventfd_write(fake->fd, 1);
	page->size = page->events = 0;
	page->start_ns = fake->last_ns = time_ns;
	return page;
}

static void put(struct page *page, const void *data, size_t size)
{
	memcpy(page->data + page->size, data, size);
	page->size += size;
}

/* Declared as the kernel declares it, so that the compiler lays it out alike. */
static void put_header(struct page *page, unsigned type, int64_t delta)
{
	struct {
		uint32_t type_len : 5, time_delta : 27;
	} header = { type, (uint32_t)(delta % DELTA_LIMIT) };

	put(page, &header, sizeof(header));
}

/* Long steps are written as extensions and as absolute times in turn. Returns what is left. */
static int64_t put_time(struct fake_ring *fake, struct page *page, int64_t time_ns)
{
	int64_t delta = time_ns - fake->last_ns;
	bool absolute = page->events % 2;
	int64_t value = absolute ? time_ns : delta;

	fake->last_ns = time_ns;
	if (delta < DELTA_LIMIT)
		return delta;
	put_header(page, absolute ? 31 : 30, value);
	put(page, &(uint32_t){ (uint32_t)(value / DELTA_LIMIT) }, 4);
	return 0;
}

void fake_ring_write(struct ring *ring, int64_t time_ns, const void *payload, uint32_t size)
{
	struct fake_ring *fake = fake_of(ring);

	pthread_mutex_lock(&fake->lock);

	struct page *page = page_with_room(fake, time_ns, size);

	put_header(page, size > LARGEST_SHORT_PAYLOAD ? 0 : size / 4,
		   put_time(fake, page, time_ns));
	if (size > LARGEST_SHORT_PAYLOAD)
		put(page, &(uint32_t){ size + 4 }, 4);
	put(page, payload, size);
	page->events++;
	pthread_mutex_unlock(&fake->lock);
}

void fake_ring_write_discarded(struct ring *ring, int64_t time_ns)
{
	struct fake_ring *fake = fake_of(ring);
	const uint32_t body[] = { 12, UINT32_MAX, UINT32_MAX };

	pthread_mutex_lock(&fake->lock);

	struct page *page = page_with_room(fake, time_ns, sizeof(body));
	int64_t delta = put_time(fake, page, time_ns);

	put_header(page, 29, delta ? delta : 1);
	put(page, body, sizeof(body));
	pthread_mutex_unlock(&fake->lock);
}

static int write_memory(struct sink *sink, const struct bytes *bytes)
{
	struct memory_sink *memory = (struct memory_sink *)sink;
	bool fails = ++memory->writes == memory->failing_write;

	if (memory->gate) {
		pthread_mutex_lock(memory->gate);
		pthread_mutex_unlock(memory->gate);
	}
	if (memory->delay_us)
		usleep(memory->delay_us);
	bytes_append(&memory->data, bytes->data, fails ? bytes->size / 2 : bytes->size);
	return fails ? ENOSPC : 0;
}

struct memory_sink memory_sink(void)
{
	return (struct memory_sink){ .sink = { .write = write_memory } };
}

static const char *store_events(struct stored_stream *stream, const struct chunk *chunk,
				const uint8_t *body)
{
	struct unpacker *unpacker = unpacker_new();
	struct decoded_chunk decoded = { 0 };
	const char *defect = unpack_events(unpacker, body, chunk->body_size, chunk->count,
					   chunk->start_ns, &decoded)
				     ? NULL
				     : "a body does not decode";

	for (size_t i = 0; !defect && i < chunk->count; i++) {
		const struct payload *payload = &decoded.payloads.at[decoded.refs.at[i]];
		struct stored_event *event = vector_push(&stream->events);

		event->time_ns = decoded.times.at[i];
		event->size = payload->size;
		memcpy(event->payload, payload->data, MIN(payload->size, FAKE_LARGEST_PAYLOAD));
		if (event->time_ns < chunk->start_ns || event->time_ns > chunk->end_ns)
			defect = "an event lies outside its chunk";
	}
	decoded_chunk_free(&decoded);
	unpacker_free(unpacker);
	return defect;
}

static const char *store_chunk(struct stored_stream *stream, const struct chunk *chunk,
			       const uint8_t *body, int64_t start_ns)
{
	size_t count = stream->chunks.count;
	struct chunk before =
		count ? stream->chunks.at[count - 1] : (struct chunk){ .end_ns = start_ns };

	*vector_push(&stream->chunks) = *chunk;
	if (!chunk_body_intact(chunk, body))
		return "a checksum is wrong";
	if (before.flags & CHUNK_LAST)
		return "a chunk follows the last";
	if (chunk->start_ns != before.end_ns || chunk->end_ns < chunk->start_ns)
		return "the chunks do not tile the time";
	if (chunk->position != before.position + before.count)
		return "a position is wrong";
	if ((chunk->type == CHUNK_EVENTS || chunk->type == CHUNK_SOURCE_EVENTS) && chunk->count)
		return store_events(stream, chunk, body);
	stream->lost += chunk->count;
	return chunk->body_size ? "a chunk without events has a body" : NULL;
}

struct stored_stream stored_stream_read(const struct bytes *file, uint32_t stream, int64_t start_ns)
{
	struct stored_stream stored = { 0 };
	struct chunk chunk;

	for (size_t at = 0; !stored.defect && at + CHUNK_HEADER_SIZE <= file->size;
	     at += chunk.body_size) {
		if (!chunk_parse_header(file->data + at, &chunk)) {
			stored.defect = "a header is damaged";
			break;
		}
		at += CHUNK_HEADER_SIZE;
		if (chunk.type > CHUNK_NOTES && chunk.stream == stream &&
		    chunk.body_size <= file->size - at)
			stored.defect = store_chunk(&stored, &chunk, file->data + at, start_ns);
	}
	return stored;
}

void stored_stream_free(struct stored_stream *stream)
{
	free(stream->events.at);
	free(stream->chunks.at);
}
