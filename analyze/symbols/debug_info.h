/*
 * Looks frames up in debug information, and remembers the answers. A sandboxed process reads the
 * files, which may be damaged: if it dies or hangs, the names that the trace has must do.
 */
#pragma once

#include "analyze/trace/trace.h"

/* One function on a stack. Its text is interned. */
struct place {
	const char *function, *file; /* each may be NULL */
	int64_t line;                /* 0 if unknown */
	const struct frame *frame;
	bool is_own; /* see places.h */
};

typedef VECTOR(struct place) place_list;

/* What became of a module that was looked up. */
struct module_debug {
	bool has_lines, is_installed;
	bool is_found; /* some file with its build id */
	bool is_damaged;
	const char *hint; /* hints.c keeps it here */
};

struct debug_info;

struct debug_info *debug_info_new(struct trace *trace);
void debug_info_free(struct debug_info *info);

/* Appends the places of a frame in a file, innermost first. Without WITH_LINES it reads no file. */
void debug_info_add_places(struct debug_info *info, const struct frame *frame, bool with_lines,
			   place_list *places);
struct module_debug *debug_info_of_module(struct debug_info *info, const struct module *module);
struct trace *debug_info_trace(const struct debug_info *info);
