/* As much of an x86 instruction as it takes to follow the stack pointer through it. */
#pragma once

#include "common/base.h"

enum {
	X86_LONGEST = 15,
	X86_SP = 4,
	X86_BP = 5,
	X86_NO_REGISTER = 16,
	X86_TWO_BYTES = 0x100, /* is added to an opcode that follows 0x0f */
	X86_OTHER = 0x200,     /* stands for the three-byte opcodes and those of AVX */
};

struct x86_instruction {
	unsigned length, opcode;
	/* Registers. In some opcodes `reg` chooses the operation, and `rm` is none for memory. */
	unsigned reg, rm;
	unsigned base;    /* of a memory operand that has no index */
	bool is_absolute; /* the memory operand has a fixed address */
	int64_t displacement, immediate;
};

/*
 * CODE has twice X86_LONGEST bytes. False for one that traps, or that compilers do not emit.
 */
bool x86_decode(const uint8_t *code, bool is_32_bit, struct x86_instruction *instruction);
