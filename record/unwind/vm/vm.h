/* A virtual machine: a run-time system whose frames lie on the native stack, in code of its own. */
#pragma once

#include "common/elf_symbols.h"
#include "record/unwind/step.h"
#include "record/unwind/vm/exports.h"
#include "record/unwind/vm/process.h"

enum callee {
	CALLEE_NONE, /* the pc is no return address */
	CALLEE_NATIVE,
	CALLEE_STUB,
	CALLEE_MANAGED, /* code that only the machine's own code calls */
};

/* One stack. Starts as { COPY }. */
struct vm_walk {
	const struct stack_copy *copy;
	struct vm_process *process;
	enum callee callee; /* what this frame has called */
	enum callee left;   /* what it is itself, once a step has left it */
	bool is_generated;  /* its code lies in no file */
	struct bytes names; /* of the frame and what was inlined in it, each ending in a NUL */
};

struct vm {
	const char *files;     /* how the names of the files that have it usually begin */
	const char *function;  /* one that they export */
	const char *variables; /* how the names of the exported variables that it needs begin */
	/* Fills in the plan and the layout. False if it is not running yet, or is not known. */
	bool (*understand)(struct vm_process *process, const struct exports *exports,
			   uint64_t bias);
	/* Adds the names of the frame at REGISTERS, if it passes every check, and leaves it. */
	enum step_result (*step)(struct vm_walk *walk, struct registers *registers);
};

/* The machine that a binary has, or NULL. Fills in EXPORTS. */
const struct vm *vm_of(Elf *elf, const struct elf_symbols *symbols, struct exports *exports);
bool vm_may_be_in(const char *path);

static inline enum step_result vm_step(struct vm_walk *walk, struct registers *registers)
{
	return walk->process->vm->step(walk, registers);
}
