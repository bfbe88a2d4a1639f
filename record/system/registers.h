/* This machine's registers, by their DWARF numbers. */
#pragma once

#include "common/base.h"

#if defined(__x86_64__)
#define KNOWS_REGISTERS true
enum {
	REGISTER_FP = 6,
	REGISTER_SP = 7,
	REGISTER_PC = 16,
	REGISTER_COUNT = 17,
	SAVED_WORDS = 21,
};
/* Where each one is in struct pt_regs. */
#define SAVED_AT(number)                                                                           \
	((const uint8_t[]){ 10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0, 16 }[number])
#define CODE_ADDRESS_MASK UINT64_MAX
#else
#ifdef __aarch64__
#define KNOWS_REGISTERS true
#else
#define KNOWS_REGISTERS false
#endif
enum {
	REGISTER_FP = 29,
	REGISTER_LINK = 30,
	REGISTER_SP = 31,
	REGISTER_PC = 32,
	REGISTER_COUNT = 33,
	SAVED_WORDS = 34,
};
#define SAVED_AT(number) (number)
#define CODE_ADDRESS_MASK ((UINT64_C(1) << 48) - 1) /* without a pointer's signature */
#endif

struct registers {
	uint64_t at[REGISTER_COUNT];
};
