/* The frames of a goroutine that is not running, by the frame sizes in the program's own table. */
#pragma once

#include "record/unwind/go/program.h"

#define DEEPEST_TRACEBACK 128
#define SITE_BITS 10

/* It ends at the first frame that fails a check. */
struct traceback {
	uint32_t depth;
	uint32_t is_complete;
	uint32_t frames[DEEPEST_TRACEBACK]; /* from the start of the text, and within the call */
};

/* Starts as { 0 }, and is for one program. */
struct site_cache {
	struct cached_site {
		uint32_t offset, frame_size;
		uint8_t kind;
	} at[1 << SITE_BITS];
};

/* STACK has SIZE bytes from the stack pointer on, of the HEIGHT that are in use. */
void traceback_take(const struct go_program *program, struct site_cache *cache, uint64_t pc,
		    const uint8_t *stack, size_t size, uint64_t height, struct traceback *out);
/* Appends the lines of a payload. */
void traceback_note(const struct go_program *program, const struct traceback *traceback,
		    struct bytes *payload);

static inline size_t traceback_size(const struct traceback *traceback)
{
	return offsetof(struct traceback, frames) + traceback->depth * sizeof(uint32_t);
}
