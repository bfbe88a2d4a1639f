/* An open recording: where its chunks are and what its notes say. Private to this folder. */
#pragma once

#include "analyze/input/ftrace/decoder.h"
#include "analyze/input/input.h"
#include "common/notes.h"

#define MAX_STREAMS 16384

struct recording_file {
	char *name;
	int64_t scanned; /* the offset of the first chunk not yet indexed */
	bool named_damage;
};

/* Events, or a gap: whether the recorder wrote it or the index found chunks to be missing. */
struct piece {
	int64_t start_ns, end_ns;
	int64_t count; /* of a gap, -1 if unknown */
	int64_t offset;
	uint32_t file;
	uint32_t body_size, body_checksum;
	bool is_gap, has_lifecycle;
};

struct stream_index {
	bool declared, started, ended;
	enum gap_scope scope;
	size_t row;        /* in the trace's streams */
	uint64_t position; /* what the next chunk should say */
	int64_t end_ns;    /* of the last chunk */
	VECTOR(struct piece) pieces;
	size_t next_piece;
};

struct timed_note {
	int64_t time_ns;
	struct event event;
};

struct recording {
	struct trace *trace;
	struct source *source;
	bool following;
	VECTOR(struct recording_file) files;
	VECTOR(struct stream_index) streams; /* by number */
	struct bytes scratch;

	/* From the notes. */
	bool has_header, has_end, is_rolling;
	int32_t recorder_pid;
	int64_t scan_ns; /* of the notes being read */
	int scans;
	struct symbols symbols;
	struct ftrace_decoder *decoder;
	VECTOR(struct timed_note) notes;
};

/* index.c */
bool recording_probe(const struct source *source);
/* Indexes whatever was written since the last call, and sets *GREW if there was anything. */
bool recording_scan(struct recording *recording, bool *grew);
/* Nothing more will be written: names what was cut, and ends such streams with a gap. */
void recording_seal(struct recording *recording);
/* False if the body cannot be read or is not intact. Any thread may call it. */
bool recording_read_body(const struct recording *recording, const char *file,
			 const struct piece *piece, struct bytes *body);
void recording_name_damage(struct recording *recording, uint32_t file, int64_t offset,
			   const char *what);

/* notes.c. TEXT is changed. */
bool recording_take_header(struct recording *recording, char *text);
void recording_take_notes(struct recording *recording, char *text);
