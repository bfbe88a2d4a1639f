/*
 * Where a Go program keeps its goroutines. No symbol and no version is needed: its run-time system
 * describes the type `runtime.g` for reflection, and their list begins with goroutine 1.
 */
#pragma once

#include "record/unwind/go/program.h"

#define LARGEST_G 1024

/* The offsets of what is read of a `runtime.g`. */
enum g_field {
	G_STACK_LOW,
	G_STACK_HIGH,
	G_SP,
	G_PC,
	G_SELF,
	G_CALL_SP,
	G_CALL_PC,
	G_STATUS,
	G_ID,
	G_TURNS, /* one byte, which counts how often it has stopped running */
	G_FIELDS,
};

/* Starts as { 0 }. */
struct go_layout {
	uint16_t at[G_FIELDS], size; /* the last is 0 until they are found */
	uint64_t list;               /* the address of `runtime.allgs` */
};

/* Finds what LAYOUT still lacks. False if it cannot, as also while the program is starting. */
bool go_layout_find(const struct go_program *program, struct go_layout *layout);

static inline uint64_t g_word(const struct go_layout *layout, const uint8_t *g, enum g_field field)
{
	return load_le64(g + layout->at[field]);
}
