/*
 * A first reading of a text trace, for what must be known before its first event is delivered.
 * Above all, a line that reports lost events stands at the end of the gap, however long that was.
 */
#pragma once

#include "analyze/file/input_file.h"
#include "analyze/input/coverage.h"
#include "analyze/input/listed_threads.h"
#include "analyze/input/numeric_state.h"

struct text_gap {
	int64_t after_line; /* of the last event before it on its CPU; 0 if there is none */
	int64_t start, end;
	int64_t lost; /* -1 if unknown */
	int16_t cpu;
};

struct prescan {
	bool is_count; /* of the clock */
	struct state_evidence states;
	bool has_foreign_tids; /* perf ran in a pid namespace, and its columns count in that */
	/* The caller frees these three. */
	VECTOR(struct text_gap) gaps; /* by line */
	struct coverage coverage;
	struct listed_threads threads;
};

/* Also fills in what TRACE can know by now. Reports an error on failure. */
bool prescan_text(struct prescan *prescan, struct input_file *input, struct trace *trace);
