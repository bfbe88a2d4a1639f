/*
 * The chunk, of which every file of a recording is a sequence. docs/format.md is the specification.
 */
#pragma once

#include "common/bytes.h"

#define FORMAT_VERSION 1
#define CHUNK_MAGIC "LREC"
#define CHUNK_HEADER_SIZE 56
#define CHUNK_MAX_BODY (32U << 20) /* compressed or not */

#define SNAPSHOT_PREFIX "snapshot-"
#define SNAPSHOT_SUMMARY "summary.txt"
#define RECORDING_NOTES_FILE "notes"
#define RECORDING_EVENTS_PREFIX "events." /* then the writer's number, and maybe ".SEGMENT" */

enum chunk_type {
	CHUNK_HEADER = 1, /* notes that decoding needs; the same bytes start every file */
	CHUNK_NOTES = 2,  /* further notes */
	CHUNK_EVENTS = 3, /* `count` events of a stream; with none it only moves the time on */
	CHUNK_GAP = 4,    /* `count` events of a stream were lost; 0 if the number is unknown */
	/* The same two for a source other than ftrace. A reader that skips them misses no
	 * tracepoint. */
	CHUNK_SOURCE_EVENTS = 5,
	CHUNK_SOURCE_GAP = 6,
};

enum chunk_flag {
	CHUNK_LAST = 1,      /* the stream ended in good order */
	CHUNK_LIFECYCLE = 2, /* holds a thread's birth, exec or exit: a seek must not skip it */
};

/*
 * The chunks of a stream tile its time: each starts where the one before ended, and the first at
 * the start of the recording. `end_ns` promises that nothing earlier is still to come.
 */
struct chunk {
	uint8_t version;
	uint8_t type;
	uint8_t flags;
	uint32_t stream;
	uint32_t body_size;
	uint64_t count;
	uint64_t position; /* the sum of `count` over the stream's earlier chunks */
	int64_t start_ns, end_ns;
	uint32_t body_checksum;
};

/* Reserves a header at the end of OUT and returns where. The caller then appends the body. */
size_t chunk_begin(struct bytes *out);
/* Fills in the header reserved at START, taking the body to be everything after it. */
void chunk_finish(struct bytes *out, size_t start, const struct chunk *chunk);

/* False if the bytes are not an intact header. The caller checks `version`. */
bool chunk_parse_header(const uint8_t bytes[CHUNK_HEADER_SIZE], struct chunk *chunk);
bool chunk_body_intact(const struct chunk *chunk, const uint8_t *body);
