/* User stacks: where a thread waited, where it woke another, or what it was running. */
#pragma once

#include "analyze/trace/stack.h"
#include "common/mem.h"
#include "common/opts.h"

/*
 * A wait's stack is taken after the wait. So that it is known when the wait ends, an input delivers
 * each one this long before its time.
 */
#define CODE_LEAD_NS (250 * NS_PER_MS)

enum code_role {
	CODE_SAMPLE,
	CODE_WAIT,
	CODE_WAKER,
	CODE_GOROUTINES, /* its `tid` is their process */
};

/* These are too varied to intern, so they are counted references. Their frames are interned. */
struct code_stack {
	int64_t start_ns, end_ns; /* the same, but for a wait */
	int32_t tid, wakee;
	int16_t cpu;
	uint8_t role; /* enum code_role */
	uint32_t references;
	uint32_t kernel_depth, depth; /* the first frames of a sample may be the kernel's */
	const struct frame *frames[];
};

/* So many goroutines, which began to wait between these times, still do. */
struct cohort {
	int64_t earliest_ns, latest_ns;
	uint32_t count;
};

/* What comes with a stack of goroutines. Those that were told before still waited at `seen_ns`. */
struct goroutine_look {
	int64_t number, seen_ns;
	VECTOR(struct cohort) cohorts;
};

/* What a trace says of its user stacks. It belongs to the reports' thread. */
struct trace_code {
	bool is_recorded, is_of_all;
	const char *absence; /* why there are none, although they were asked for */
	int64_t sample_period_ns, shortest_wait_ns;
	int64_t lost, left_out, longest_left_out_ns; /* the last two for the budget's sake */
	int32_t unknown_go;         /* a Go program whose goroutines could not be read; or 0 */
	struct goroutine_look look; /* of the stack that was read last */

	bool is_wanted;              /* set before the first read; otherwise the input skips them */
	const text_list *debug_dirs; /* may be NULL */
	struct map modules;
	struct stack_table stacks;
};

/* These take NULL too. */
struct code_stack *code_stack_hold(struct code_stack *stack);
void code_stack_release(struct code_stack *stack);

/* PATH and BUILD_ID are interned. The second is empty if it is unknown. */
struct module *code_file(struct trace_code *code, const char *path, const char *build_id);
/* Stands for the code that a process has made at run time. */
struct module *code_jit(struct trace_code *code, int32_t pid);
/* NAME is interned, or NULL. */
const struct frame *code_frame(struct trace_code *code, struct module *module, uint64_t offset,
			       const char *name);
void code_free(struct trace_code *code);
