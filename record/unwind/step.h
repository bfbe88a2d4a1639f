/* From the registers of one frame to those of its caller. */
#pragma once

#include <elfutils/libdw.h>

#include "record/system/registers.h"
#include "record/unwind/epilogue.h"
#include "record/unwind/stack_copy.h"

enum step_result {
	STEP_FAILED,
	STEP_OUTERMOST,
	STEP_TO_CALLER,      /* the pc is a return address */
	STEP_TO_INTERRUPTED, /* out of a signal handler: the pc is the next instruction */
};

/* False unless that word was copied. */
bool stack_word(const struct stack_copy *copy, uint64_t address, uint64_t *word);

/* These change REGISTERS only if there is a caller. */
enum step_result step_by_rules(const struct stack_copy *copy, Dwarf_Frame *rules,
			       struct registers *registers);
enum step_result step_by_frame_pointer(const struct stack_copy *copy, struct registers *registers);
enum step_result step_by_epilogue(const struct stack_copy *copy, const struct epilogue *epilogue,
				  struct registers *registers);
/* Out of a function that has moved the stack pointer by SIZE, and has saved no register. */
enum step_result step_without_frame(const struct stack_copy *copy, uint64_t size,
				    struct registers *registers);
