/* A run-time system whose frames are not on the native stack, and are copied along with it. */
#pragma once

#include "common/bytes.h"
#include "common/elf_symbols.h"
#include "record/unwind/stack_copy.h"

/* The frame that the native walk has just left. */
struct native_frame {
	const struct elf_symbols *symbols; /* of the interpreter's binary, if it is in that */
	uint64_t address;                  /* in that binary */
	uint64_t top;                      /* of its part of the stack */
	bool was_interrupted;
};

/* How far the interpreted frames of one copy have been named. Starts as { COPY }. */
struct script {
	const struct stack_copy *copy;
	const struct interpreter *interpreter; /* NULL until its binary is met on the stack */
	unsigned version;
	size_t offset, due; /* in the copied bytes: of the next frame, and past the last to name */
};

struct interpreter {
	/* 0 unless the binary has this interpreter, in a version that is known. */
	unsigned (*version_of)(const struct elf_symbols *symbols);
	/* Does what the BPF program does for a thread on a CPU. */
	int (*copy)(struct stack_copy *copy);
	/* Makes due the frames that NATIVE was running; if it is NULL, all that are left. */
	void (*reach)(struct script *script, const struct native_frame *native);
	/* Appends the name of the next that is due, unless it failed a check. False if none is. */
	bool (*next)(struct script *script, struct bytes *name);
};

/* A binary's interpreter, or NULL. */
const struct interpreter *interpreter_of(const struct elf_symbols *symbols, unsigned *version);
void interpreters_copy(struct stack_copy *copy);
