#include "record/write/stream.h"

#include "common/format/chunk.h"
#include "common/golden_ratio.h"

void pending_chunks_init(struct pending_chunks *pending, struct size_limit *size_limit)
{
	*pending = (struct pending_chunks){ .size_limit = size_limit, .packer = packer_new() };
}

void pending_chunks_destroy(struct pending_chunks *pending)
{
	packer_free(pending->packer);
	bytes_free(&pending->chunks);
	free(pending->addresses.at);
}

void stream_init(struct stream *stream, uint32_t number, struct ring *ring,
		 struct pending_chunks *pending, int64_t start_ns)
{
	*stream = (struct stream){ .number = number,
				   .cpu = ring->cpu,
				   .source = ring->source,
				   .name = ring->name,
				   .is_ftrace = ring->is_ftrace,
				   .ring = ring,
				   .pending = pending,
				   .encoder = encoder_new(),
				   .chunk_start_ns = start_ns,
				   .last_ns = start_ns,
				   .withheld_ns = INT64_MAX };
}

void stream_destroy(struct stream *stream)
{
	encoder_free(stream->encoder);
}

/* Drops the addresses from FIRST on that were reported lately. */
static void keep_unseen_addresses(struct pending_chunks *pending, size_t first)
{
	address_list *addresses = &pending->addresses;
	size_t kept = first;

	for (size_t i = first; i < addresses->count; i++) {
		uint64_t address = addresses->at[i], hash = address * GOLDEN_RATIO_64;
		uint64_t *seen = &pending->seen[hash >> (64 - SEEN_ADDRESS_BITS)];

		if (*seen != address)
			addresses->at[kept++] = *seen = address;
	}
	addresses->count = kept;
}

/* Returns the flags of the chunk that is being collected. */
static uint8_t scan_chunk(struct stream *stream)
{
	const struct ring *ring = stream->ring;
	struct pending_chunks *pending = stream->pending;
	size_t known = pending->addresses.count;

	if (!ring->ops->scan_chunk)
		return 0;

	uint8_t flags = ring->ops->scan_chunk(ring, stream->encoder, &pending->addresses);

	keep_unseen_addresses(pending, known);
	return flags;
}

static void count_gap(struct stream_totals *totals, const struct chunk *chunk)
{
	if (totals->gap_count < GAPS_REMEMBERED)
		totals->first_gaps[totals->gap_count] =
			(struct gap){ chunk->start_ns, chunk->end_ns, chunk->count };
	totals->gap_count++;
	totals->largest_gap = MAX(totals->largest_gap, chunk->count);
	totals->lost += chunk->count;
}

/* Completes the chunk at START among the pending ones. It ends at `last_ns`. */
static void seal(struct stream *stream, size_t start, struct chunk *chunk)
{
	/* Released readers take a gap of the ordinary type for lost scheduler events. */
	if (!stream->is_ftrace)
		chunk->type = chunk->type == CHUNK_GAP ? CHUNK_SOURCE_GAP : CHUNK_SOURCE_EVENTS;
	chunk->stream = stream->number;
	chunk->position = stream->position;
	chunk->start_ns = stream->chunk_start_ns;
	chunk->end_ns = stream->last_ns;
	chunk_finish(&stream->pending->chunks, start, chunk);
	stream->position += chunk->count;
	stream->chunk_start_ns = stream->last_ns;
}

/* Once a chunk exceeds the size limit, it and all that follow are withdrawn, and only counted. */
static bool admit(struct stream *stream, size_t start, uint64_t count)
{
	struct pending_chunks *pending = stream->pending;

	if (!stream->out_of_room &&
	    size_limit_reserve(pending->size_limit, pending->chunks.size - start, DATA_EVENTS))
		return true;
	pending->chunks.size = start;
	stream->out_of_room = true;
	stream->totals.left_out += count;
	stream->totals.lost += count;
	return false;
}

void stream_end_chunk(struct stream *stream)
{
	struct pending_chunks *pending = stream->pending;
	struct chunk chunk = { .type = CHUNK_EVENTS,
			       .flags = scan_chunk(stream),
			       .count = encoder_events(stream->encoder) };
	size_t start = chunk_begin(&pending->chunks);

	if (chunk.count)
		encoder_pack(stream->encoder, pending->packer, stream->chunk_start_ns,
			     &pending->chunks);
	if (admit(stream, start, chunk.count)) {
		seal(stream, start, &chunk);
		stream->totals.events += chunk.count;
	}
}

void stream_flush(struct stream *stream)
{
	stream->last_ns = MAX(stream->last_ns, stream->drained_ns);
	stream_end_chunk(stream);
}

void stream_gap(struct stream *stream, uint64_t lost, int64_t end_ns)
{
	struct chunk chunk = { .type = CHUNK_GAP, .count = lost };

	stream_flush(stream);
	stream->last_ns = MAX(stream->last_ns, end_ns);

	size_t start = chunk_begin(&stream->pending->chunks);

	if (admit(stream, start, lost)) {
		seal(stream, start, &chunk);
		count_gap(&stream->totals, &chunk);
	}
}

int64_t stream_drain(struct stream *stream, int64_t now_ns)
{
	struct ring *ring = stream->ring;
	int64_t backlog = ring->ops->drain(ring, stream, now_ns);

	if (backlog >= 0)
		stream->drained_ns = MIN(now_ns - COMMIT_SLACK_NS, stream->withheld_ns);
	return MIN(backlog, ring->size);
}

bool stream_finish(struct stream *stream, int64_t end_ns)
{
	struct pending_chunks *pending = stream->pending;

	if (stream_drain(stream, INT64_MAX) < 0)
		return false;
	stream->drained_ns = stream->last_ns;

	uint64_t unreported = stream->ring->ops->final_loss(stream->ring);

	if (unreported)
		stream_gap(stream, unreported, end_ns);
	else if (encoder_events(stream->encoder))
		stream_end_chunk(stream);

	struct chunk last = { .type = stream->totals.left_out ? CHUNK_GAP : CHUNK_EVENTS,
			      .flags = CHUNK_LAST,
			      .count = stream->totals.left_out };

	stream->last_ns = MAX(stream->last_ns, end_ns);
	if (size_limit_reserve(pending->size_limit, CHUNK_HEADER_SIZE, DATA_CLOSING))
		seal(stream, chunk_begin(&pending->chunks), &last);
	return true;
}
