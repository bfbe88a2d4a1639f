/* The first reading of a Perfetto trace. Private to this folder. */
#pragma once

#include "analyze/file/input_file.h"
#include "analyze/input/numeric_state.h"
#include "analyze/input/perfetto/packets.h"

/* What the second reading needs. */
struct perfetto_file {
	struct trace *trace;
	struct block_index index;
	uint64_t ftrace_offset_ns; /* add it to the kernel's times */
	struct state_evidence states;
	/*
	 * Interned names, by their id and by a block's `state`, which changes when ids are reused.
	 */
	struct map kernel_symbols;
	struct map descriptors; /* of the events that the trace describes, by their number */
	struct obstack storage; /* for those */
};

/* It reports its errors. */
bool perfetto_survey(struct perfetto_file *file, const struct input_file *input);
