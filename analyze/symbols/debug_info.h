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
	bool is_found;    /* some file with its build id */
	bool is_stripped; /* and the best that was found is */
	bool is_opened, is_damaged;
	bool was_named;   /* the recorder read its symbols */
	const char *hint; /* hints.c keeps it here */
};

struct debug_info;

struct debug_info *debug_info_new(struct trace *trace);
void debug_info_free(struct debug_info *info);

/* The places of a frame in a file, innermost first. They are kept, and empty until looked up. */
place_list *debug_info_places(struct debug_info *info, const struct frame *frame);
/* Fills those in, with at least one. WITH_LINES is the same for all frames of a module. */
void debug_info_look_up(struct debug_info *info, const struct frame *frame, bool with_lines,
			place_list *places);
struct module_debug *debug_info_of_module(struct debug_info *info, const struct module *module);
struct trace *debug_info_trace(const struct debug_info *info);
