/* From a copy of a stack to its frames, as the payload that docs/format.md describes. */
#pragma once

#include "record/unwind/binaries.h"
#include "record/unwind/perf_map.h"
#include "record/unwind/stack_copy.h"
#include "record/unwind/vm_processes.h"

/* Starts as { 0 }, but for the suspects of its binaries. */
struct stack_walker {
	struct binaries binaries;
	struct address_spaces spaces;
	struct map perf_maps; /* by process id */
	struct vm_processes vms;
};

/* No word of the stack reaches PAYLOAD unless it is an address in the process's code. */
void walk_stack(struct stack_walker *walker, const struct stack_copy *copy, struct bytes *payload);
/* Reads what the stacks of a process will need. */
void stack_walker_prepare(struct stack_walker *walker, int32_t pid, int64_t now_ns);
void stack_walker_note_late_names(struct stack_walker *walker, struct bytes *notes);
/* Frees what has not been needed for a while. */
void stack_walker_expire(struct stack_walker *walker, int64_t now_ns);
