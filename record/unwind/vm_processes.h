/* The processes that have a virtual machine, and the plans that the BPF program has for them. */
#pragma once

#include "record/unwind/binaries.h"
#include "record/unwind/vm/vm.h"

/* Starts as { PLANS }, which may be NULL. */
struct vm_processes {
	struct vm_plan *plans; /* VM_PLANS, shared with the BPF program */
	struct map by_space;
};

/* Notes that SPACE, which is the target, has a machine in the BINARY of MAPPING. */
void vm_processes_meet(struct vm_processes *processes, const struct address_space *space,
		       const struct mapping *mapping, const struct binary *binary);
/* NULL unless SPACE has a machine that is understood. Makes its process the target. */
struct vm_process *vm_processes_find(struct vm_processes *processes, struct binaries *binaries,
				     const struct address_space *space, int64_t now_ns);
/* Drops those that are not among SPACES, and the names of those last used before BEFORE_NS. */
void vm_processes_expire(struct vm_processes *processes, const struct address_spaces *spaces,
			 int64_t before_ns);
