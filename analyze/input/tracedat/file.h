/* An open trace.dat: where its rings are and what its headers say. Private to this folder. */
#pragma once

#include "analyze/file/input_file.h"
#include "analyze/input/ftrace/decoder.h"
#include "analyze/input/scan.h"

#define MAX_RINGS 16384
#define MAX_PAGE_SIZE (4 << 20)
#define MAX_RING_MEMORY (256 << 20) /* for one page or chunk of every ring */

enum compression {
	COMPRESSION_NONE,
	COMPRESSION_ZSTD,
	COMPRESSION_ZLIB,
};

/* The pages of one CPU in one instance. */
struct dat_ring {
	int cpu;
	const char *instance, *clock; /* interned; the clock may be NULL */
	uint64_t offset, size;
	uint32_t page_size;
	bool compressed;
	int64_t overrun, dropped; /* from the CPU's statistics */
};

struct cpu_stats {
	const char *instance;
	int cpu;
	int64_t overrun, dropped;
};

struct saved_name {
	struct comm comm;
	int64_t announced_ns;
};

struct dat_note {
	int64_t time_ns;
	struct event event;
};

struct dat_file {
	struct trace *trace;
	const struct input_file *input;
	const uint8_t *mapping; /* for the headers; pages are read, so that they do not pile up */
	int version, cpu_count;
	uint32_t page_size, page_header_size;
	enum compression compression;
	size_t unpacked; /* by sections so far */
	VECTOR(struct dat_ring) rings;
	bool has_text_buffer;

	/* From the options. */
	uint64_t sections[DAT_OPTIONS]; /* offsets by id; 0 if there is none */
	const char *clock, *stats_instance;
	bool clock_follows_rings;
	int64_t offset_ns;
	uint32_t tsc_multiplier, tsc_shift;
	VECTOR(struct cpu_stats) stats;
	bool has_notes; /* which know names and gaps better than the rest of the file */
	VECTOR(struct dat_note) notes;

	struct ftrace_decoder *decoder;
	struct bytes kallsyms; /* holds the symbols' names */
	struct map names;      /* struct saved_name, by tid */
};

/* container.c. It reports its errors; the file must be closed either way. */
bool dat_open(struct dat_file *file, struct trace *trace, const struct input_file *input);
void dat_close(struct dat_file *file);
/* Marks the trace as incomplete, and says so the first time. */
void dat_name_damage(const struct dat_file *file, const char *what);

/* compression.c */
/* CONTEXT is a ZSTD_DCtx to reuse, or NULL. False unless the result has exactly SIZE bytes. */
bool dat_unpack(enum compression compression, void *context, const uint8_t *packed,
		size_t packed_size, uint8_t *out, size_t size);

/* metadata.c */
void dat_take_option(struct dat_file *file, uint64_t id, struct scan value);
/* Reads a part of the header that version 6 has in line, and version 7 in a section. */
void dat_take_part(struct dat_file *file, enum dat_option id, struct scan *scan);
/* The selected one of "[local] global ...", interned; NULL if there is none. */
const char *dat_selected_clock(const struct dat_file *file, struct scan list);
/* Once all options are read: gives the rings their statistics, and settles on one clock. */
void dat_settle_rings(struct dat_file *file);

/* lrec_notes.c */
void dat_forget_notes(struct dat_file *file);
void dat_take_notes(struct dat_file *file, struct scan value);

/* salvage.c. Finds the rings of a version 7 file that was cut before their index. */
void dat_salvage_rings(struct dat_file *file, uint64_t offset, bool compressed);
