/*
 * Finds the return address of x86 code that has no call frame information, as all of musl has none:
 * it follows the instructions to a return, and adds up what they do to the stack pointer.
 */
#pragma once

#include "common/base.h"

/* An address, from what a register held where the search began. */
struct slot {
	enum {
		SLOT_UNKNOWN,
		SLOT_FROM_SP,
		SLOT_FROM_FP
	} base;
	int64_t offset;
};

struct epilogue {
	struct slot return_address; /* unknown if the code never returns, or cannot be followed */
	struct slot saved_fp;       /* unknown if the caller's is still in its register */
};

struct code_reader {
	/* At least 2 * X86_LONGEST bytes, until the next call. NULL if ADDRESS has no code. */
	const uint8_t *(*read)(struct code_reader *reader, uint64_t address);
	bool is_32_bit;
};

/* PC is the next instruction. AFTER_CALL says that it is a return address. */
struct epilogue epilogue_find(struct code_reader *reader, uint64_t pc, bool after_call);
