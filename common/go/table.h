/*
 * The table of functions that every Go program has, stripped or not. It reads those of Go 1.18 on.
 */
#pragma once

#include "common/bytes.h"

#define GO_LATER_WORDS 10

/* Starts as { 0 }, which has no function. */
struct go_table {
	const uint8_t *data;
	size_t size;
	uint64_t text, count, names, value_tables, functions;
	/* Of its moduledata. Versions differ in which is the address of the inline trees. */
	uint64_t later_words[GO_LATER_WORDS];
	const uint8_t *trees; /* NULL until they are found */
	size_t trees_size;
};

struct go_function {
	const char *name;
	uint64_t frame_size; /* at that address; while it is 0, the frame pointer is its caller's */
	bool leaves_stack;   /* it is a stack's first function, or it changes to another stack */
};

/* The file is NULL if it is unknown. */
struct go_line {
	const char *function, *file;
	int64_t line;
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

/* Keeps DATA as `go:func.*`, unless the table's first inline trees make no sense there. */
bool go_table_try_trees(struct go_table *table, const uint8_t *data, size_t size);
/* Fills LINES with the functions at ADDRESS, innermost first. Returns how many, or 0. */
size_t go_table_lines(const struct go_table *table, uint64_t address, struct go_line *lines,
		      size_t most);
