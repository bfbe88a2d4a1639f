/* Turns what one ring delivers into the chunks of one stream. */
#pragma once

#include "record/write/ring.h"
#include "record/write/size_limit.h"

/*
 * An event gets its time before it becomes visible. The kernel is not preempted in between, but a
 * hypervisor can take the CPU away.
 */
#define COMMIT_SLACK_NS (100 * NS_PER_MS)

enum {
	GAPS_REMEMBERED = 8,
	SEEN_ADDRESS_BITS = 13,
};

/* What the streams of one writer share. */
struct pending_chunks {
	struct size_limit *size_limit;
	struct packer *packer;
	struct bytes chunks;    /* ready to be written */
	address_list addresses; /* used by those chunks, and not in `seen` before */
	uint64_t seen[1 << SEEN_ADDRESS_BITS];
};

void pending_chunks_init(struct pending_chunks *pending, struct size_limit *size_limit);
void pending_chunks_destroy(struct pending_chunks *pending);

struct gap {
	int64_t start_ns, end_ns;
	uint64_t lost; /* 0 if unknown */
};

struct stream_totals {
	uint64_t events, lost;
	uint64_t ring_bytes; /* that the events took in an ftrace ring */
	uint64_t gap_count, largest_gap;
	struct gap first_gaps[GAPS_REMEMBERED];
	uint64_t left_out; /* of `lost`, for want of room under --max-size */
};

struct stream {
	uint32_t number;
	/* Copied from the ring, which is closed before the totals are printed. */
	int cpu;
	const char *source, *name;
	bool is_ftrace;

	struct ring *ring;
	struct pending_chunks *pending;
	struct encoder *encoder;
	int64_t chunk_start_ns;
	int64_t last_ns;    /* no later event or chunk ends before this */
	int64_t drained_ns; /* every event before this has left the ring */
	/* A drain sets it while events from then on are still being worked on. */
	int64_t withheld_ns;
	uint64_t position;
	bool out_of_room;
	struct stream_totals totals;
};

void stream_init(struct stream *stream, uint32_t number, struct ring *ring,
		 struct pending_chunks *pending, int64_t start_ns);
void stream_destroy(struct stream *stream);

/*
 * Takes the events that are in the ring at NOW_NS, and maybe a few more. Returns the bytes that
 * they took up there (the ring's size, if it overflowed), or -1 with errno set.
 */
int64_t stream_drain(struct stream *stream, int64_t now_ns);
/* Makes a chunk of what has been drained, even if that is nothing. */
void stream_flush(struct stream *stream);
/* Takes all that is left in a ring that stopped at END_NS, and makes the last chunk. */
bool stream_finish(struct stream *stream, int64_t end_ns);

/* What follows is for a ring's drain(). */

/* LOST events, or an unknown number if that is 0, lay between the last one and END_NS. */
void stream_gap(struct stream *stream, uint64_t lost, int64_t end_ns);
/* Makes a chunk that ends with the last event. */
void stream_end_chunk(struct stream *stream);

/* SIZE is at most CODEC_MAX_TABLE. An event that is late gets the time of the one before. */
static inline void stream_add(struct stream *stream, int64_t time_ns, const void *payload,
			      uint32_t size)
{
	time_ns = MAX(time_ns, stream->last_ns);
	if (unlikely(!encoder_add(stream->encoder, time_ns, payload, size))) {
		stream_end_chunk(stream);
		encoder_add(stream->encoder, time_ns, payload, size);
	}
	stream->last_ns = time_ns;
}
