/* A buffer that the kernel fills and one writer thread drains, whatever its source. */
#pragma once

#include "common/format/codec.h"
#include "record/system/kallsyms.h"

struct ring;
struct stream;

/* How full a ring is at this moment. */
struct ring_level {
	int64_t unread; /* bytes; the ring's size if it is full */
	uint64_t lost;  /* events so far, whether or not a gap has counted them yet */
};

struct ring_ops {
	/*
	 * Passes what the ring holds to stream_add() and stream_gap(), each event once and in time
	 * order. Never waits, and stops once the stream's `last_ns` reaches NOW_NS, so that a busy
	 * ring does not starve the others. Returns the bytes that the events took up in the ring
	 * (its size or more, if it overflowed), or -1 with errno set.
	 */
	int64_t (*drain)(struct ring *ring, struct stream *stream, int64_t now_ns);
	/* After the last drain: how many events were lost that no gap has counted. */
	uint64_t (*final_loss)(struct ring *ring);
	/*
	 * May be NULL. Appends the kernel addresses among the payloads of a chunk, so that they get
	 * symbols, and returns the chunk's flags.
	 */
	uint8_t (*scan_chunk)(const struct ring *ring, const struct encoder *chunk,
			      address_list *addresses);
	void (*close)(struct ring *ring);
	/*
	 * May be NULL. Any thread may call it, also during a drain, so that the statistics need not
	 * wait for a writer that cannot run. False if the level is unknown.
	 */
	bool (*level)(struct ring *ring, struct ring_level *level);
};

struct ring {
	const struct ring_ops *ops;
	int fd;  /* readable once the ring is worth draining; -1 while there is nothing to poll */
	int cpu; /* a recorded one. It decides which writer drains the ring */
	int64_t size;
	int64_t wake_at;  /* the bytes at which `fd` becomes readable; 0 if unknown */
	const char *name; /* tells the rings of one CPU apart. By default it is the source's */

	/* Set by the source set, not by the source. */
	const char *source;
	bool is_ftrace;
};

/* By stream number. */
typedef VECTOR(struct ring *) ring_list;

/* For a source that finds it cannot work after all. */
static inline void rings_close_from(ring_list *rings, size_t first)
{
	for (; rings->count > first; rings->count--)
		rings->at[rings->count - 1]->ops->close(rings->at[rings->count - 1]);
}
