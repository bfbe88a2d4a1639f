/*
 * The table of functions that every Go program has, stripped or not. It reads those of Go 1.18 on.
 */
#pragma once

#include "common/bytes.h"

/* Starts as { 0 }, which has no function. */
struct go_table {
	const uint8_t *data;
	size_t size;
	uint64_t text, count, names, value_tables, functions;
};

struct go_function {
	const char *name;
	uint64_t frame_size; /* at that address; while it is 0, the frame pointer is its caller's */
	bool leaves_stack;   /* it is a stack's first function, or it changes to another stack */
};

static inline uint64_t go_word(const uint8_t *at, size_t size)
{
	return size == sizeof(uint32_t) ? load_le32(at) : load_le64(at);
}

/* DATA is `runtime.pclntab`, and outlives the table. TEXT is the address of `runtime.text`. */
struct go_table go_table_open(const uint8_t *data, size_t size, uint64_t text);
/* Whether it has functions, and they begin at START and end at END. */
bool go_table_spans(const struct go_table *table, uint64_t start, uint64_t end);
bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *found);
