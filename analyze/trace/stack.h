/* Call stacks and their frames. Both are interned, so equal ones have equal addresses. */
#pragma once

#include "common/map.h"

#define MAX_STACK_DEPTH 128

/* Where in the code a frame is. */
struct location {
	const char *name; /* interned: the function's, or else the address in hex */
	bool has_function;
};

struct frame {
	struct module *module; /* NULL if nothing but the location is known */
	uint64_t offset;       /* the kernel's return address, or the file's address of a call */
	bool lacks_cfi;        /* no call frame information leads to its caller */

	/* The symbolizer's cache: see frame_locate(). */
	struct location location;
	size_t symbols_known;
};

struct stack {
	uint32_t id; /* counts from 0 in its table */
	uint32_t depth;

	/* The symbolizer's cache: see stack_by_function(). */
	const struct stack *by_function;
	size_t symbols_known;

	const struct frame *frames[]; /* innermost first */
};

/* Starts as { 0 }. One thread at a time adds to it, while any may use what it has given. */
struct stack_table {
	struct map by_offset, by_name, stacks;
};

const struct frame *frame_at(struct stack_table *table, struct module *module, uint64_t offset);
/* For a trace that gives only names. */
const struct frame *frame_named(struct stack_table *table, struct location location);
/* DEPTH is at most MAX_STACK_DEPTH. */
const struct stack *stack_intern(struct stack_table *table, const struct frame *const *frames,
				 size_t depth);
void stack_table_free(struct stack_table *table);

/* NAME is interned. Tracers write an address in place of a name that they do not know. */
struct location location_named(const char *name);
