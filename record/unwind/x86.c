#include "record/unwind/x86.h"

/*
 * What follows each opcode: '.' nothing, 'm' a ModRM byte, 'r' nothing but it holds a register;
 * an immediate of 'b' one byte, 'w' two, 'z' two or four, 'v' up to eight, 'a' an address; 'B' and
 * 'Z' a ModRM byte and such an immediate, which 't' and 'T' have only as `test`. 'p' is a prefix,
 * and 'x' is refused.
 */
static const char operands[] = "mmmmbzxxmmmmbzxx" /* 00 */
			       "mmmmbzxxmmmmbzxx" /* 10 */
			       "mmmmbzp.mmmmbzp." /* 20 */
			       "mmmmbzp.mmmmbzp." /* 30 */
			       "................" /* 40 */
			       "rrrrrrrrrrrrrrrr" /* 50 */
			       "xxxmppppzZbB...." /* 60 */
			       "bbbbbbbbbbbbbbbb" /* 70 */
			       "BZxBmmmmmmmmmmmx" /* 80 */
			       "..........x.xx.." /* 90 */
			       "aaaa....bz......" /* a0 */
			       "bbbbbbbbvvvvvvvv" /* b0 */
			       "BBw.xxBZx.xxxbxx" /* c0 */
			       "mmmmxxx.mmmmmmmm" /* d0 */
			       "bbbbbbbbzzxb...." /* e0 */
			       "pxppx.tT......mm" /* f0 */
			       "mmmmx.xxxxxxxm.B" /* 0f 00 */
			       "mmmmmmmmmmmmmmmm" /* 0f 10 */
			       "xxxxxxxxmmmmmmmm" /* 0f 20 */
			       ".....xxxxxxxxxxx" /* 0f 30 */
			       "mmmmmmmmmmmmmmmm" /* 0f 40 */
			       "mmmmmmmmmmmmmmmm" /* 0f 50 */
			       "mmmmmmmmmmmmmmmm" /* 0f 60 */
			       "BBBBmmm.mmmmmmmm" /* 0f 70 */
			       "zzzzzzzzzzzzzzzz" /* 0f 80 */
			       "mmmmmmmmmmmmmmmm" /* 0f 90 */
			       "xx.mBmxxxxxmBmmm" /* 0f a0 */
			       "mmmmmmmmmxBmmmmm" /* 0f b0 */
			       "mmBmBBBm........" /* 0f c0 */
			       "mmmmmmmmmmmmmmmm" /* 0f d0 */
			       "mmmmmmmmmmmmmmmm" /* 0f e0 */
			       "mmmmmmmmmmmmmmmx" /* 0f f0 */;

enum {
	REX_B = 1,
	REX_X = 2,
	REX_R = 4,
	REX_W = 8,
	OPERAND_SIZE_PREFIX = 0x66,
};

static int64_t take_signed(const uint8_t **at, unsigned size)
{
	uint64_t value = 0;

	for (unsigned i = 0; i < size; i++)
		value |= (uint64_t) * (*at)++ << (64 - 8 * (size - i));
	return size ? (int64_t)value >> (64 - 8 * size) : 0;
}

/* Returns its letter in `operands`. */
static char take_opcode(const uint8_t **at, unsigned *opcode)
{
	unsigned first = *(*at)++, map = 1;

	if (first == 0xc4 || first == 0x62) /* VEX of three bytes, and EVEX */
		map = **at & 7U;
	else if (first == 0x0f && (**at == 0x38 || **at == 0x3a))
		map = *(*at)++ == 0x38 ? 2 : 3;
	else if (first != 0x0f && first != 0xc5)
		return operands[*opcode = first];
	*at += first == 0x62 ? 3 : first == 0xc4 ? 2 : first == 0xc5;

	unsigned last = X86_TWO_BYTES + *(*at)++;

	*opcode = first == 0x0f && map == 1 ? last : X86_OTHER;
	return (char)(map == 1 ? operands[last] : map == 3 ? 'B' : 'm');
}

static unsigned extended(unsigned bits, unsigned rex_bit)
{
	return (bits & 7) + (rex_bit ? 8 : 0);
}

static void take_modrm(const uint8_t **at, unsigned rex, struct x86_instruction *instruction)
{
	unsigned modrm = *(*at)++, mode = modrm >> 6, base = modrm;
	bool has_index = false;

	instruction->reg = extended(modrm >> 3, rex & REX_R);
	if (mode == 3) {
		instruction->rm = extended(modrm, rex & REX_B);
		return;
	}
	if (modrm % 8 == X86_SP) {
		base = *(*at)++;
		has_index = extended(base >> 3, rex & REX_X) != X86_SP;
	}

	bool has_base = mode || base % 8 != X86_BP;

	instruction->is_absolute = !has_base && !has_index;
	if (has_base && !has_index)
		instruction->base = extended(base, rex & REX_B);
	instruction->displacement = take_signed(at, mode == 2 || !has_base ? 4 : mode);
}

static unsigned immediate_size(char kind, bool is_test, unsigned word, unsigned address)
{
	switch (kind) {
	case 'b':
	case 'B':
		return 1;
	case 'w':
		return 2;
	case 'z':
	case 'Z':
		return MIN(word, 4);
	case 't':
		return is_test;
	case 'T':
		return is_test ? MIN(word, 4) : 0;
	case 'v':
		return word;
	case 'a':
		return address;
	default:
		return 0;
	}
}

bool x86_decode(const uint8_t *code, bool is_32_bit, struct x86_instruction *instruction)
{
	const uint8_t *at = code;
	unsigned word = 4, rex = 0;

	*instruction = (struct x86_instruction){ .reg = X86_NO_REGISTER,
						 .rm = X86_NO_REGISTER,
						 .base = X86_NO_REGISTER };
	for (; operands[*at] == 'p' && at < code + X86_LONGEST / 2; at++)
		word = *at == OPERAND_SIZE_PREFIX ? 2 : word;
	if (!is_32_bit && *at >> 4 == 4)
		rex = *at++;

	char kind = take_opcode(&at, &instruction->opcode);

	if (kind == 'r')
		instruction->rm = extended(instruction->opcode, rex & REX_B);
	if (kind == 'm' || kind == 'B' || kind == 'Z' || kind == 't' || kind == 'T')
		take_modrm(&at, rex, instruction);
	instruction->immediate =
		take_signed(&at, immediate_size(kind, instruction->reg == 0, rex & REX_W ? 8 : word,
						is_32_bit ? 4 : 8));
	instruction->length = (unsigned)(at - code);
	return kind != 'x' && kind != 'p';
}
