/* A ring of stack copies. Draining it passes them to the unwinder, and stores its answers. */
#pragma once

#include "record/bpf/program.h"
#include "record/code/shared.h"
#include "record/code/unwinder.h"
#include "record/write/ring.h"

/*
 * NAME is the program's map. BUDGET may be NULL; otherwise the stream says what that left out.
 * The ring of a CPU that is offline stays empty. NULL with errno set.
 */
struct ring *code_ring_open(struct program *program, struct unwinder *unwinder, const char *name,
			    int cpu, size_t size, struct cpu_budget *budget);
/* One ring's stream also takes what the looks at goroutines find. False with errno set. */
bool code_ring_add_looks(struct ring *ring, struct unwinder *unwinder);
