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
/* These look at the words of struct pt_regs: at cs, and at orig_ax. */
#define SAVED_IS_32_BIT(words) ((uint16_t)(words)[17] == 0x23)
#define SAVED_IS_IN_CALL(words) ((int32_t)(words)[15] >= 0)
/* The number here of what a 32-bit program calls NUMBER. */
#define REGISTER_OF_32_BIT(number) ((const uint8_t[]){ 0, 2, 1, 3, 7, 6, 4, 5, 16 }[number])
#define REGISTERS_OF_32_BIT 9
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
#define SAVED_IS_32_BIT(words) ((void)(words), false)
#define SAVED_IS_IN_CALL(words) false
#define REGISTER_OF_32_BIT(number) (number)
#define REGISTERS_OF_32_BIT REGISTER_COUNT
#endif

struct registers {
	uint64_t at[REGISTER_COUNT];
};
