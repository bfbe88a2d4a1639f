/*
 * libdw finds the rules, and they are applied here. Its own walker needs a copy of every library
 * for each process, and takes ten times as long.
 */
#include "record/unwind/step.h"

#include <dwarf.h>

#include "common/bytes.h"

enum {
	DEEPEST_EXPRESSION = 8
};

struct evaluation {
	const struct stack_copy *copy;
	const struct registers *registers;
	uint64_t cfa;
	uint64_t stack[DEEPEST_EXPRESSION];
	size_t depth;
};

static uint64_t word_size(const struct stack_copy *copy)
{
	return SAVED_IS_32_BIT(copy->thread.registers) ? sizeof(uint32_t) : sizeof(uint64_t);
}

/* REGISTER_COUNT if the thread has no register of that DWARF number. */
static uint64_t register_index(const struct stack_copy *copy, uint64_t number)
{
	if (word_size(copy) == sizeof(uint64_t))
		return MIN(number, REGISTER_COUNT);
	return number < REGISTERS_OF_32_BIT ? REGISTER_OF_32_BIT(number) : REGISTER_COUNT;
}

static bool read_within(const struct stack_copy *copy, const void *bytes, uint64_t size,
			uint64_t offset, uint64_t *word)
{
	if (offset >= size || size - offset < word_size(copy))
		return false;

	const uint8_t *at = (const uint8_t *)bytes + offset;

	*word = word_size(copy) == sizeof(uint32_t) ? load_le32(at) : load_le64(at);
	return true;
}

bool stack_word(const struct stack_copy *copy, uint64_t address, uint64_t *word)
{
	bool is_read = read_within(copy, copy->stack, copy->stack_size,
				   address - copy->stack_address, word);

	for (const struct frame_link *link = copy->links;
	     !is_read && link < copy->links + copy->link_count; link++)
		is_read = read_within(copy, link->words, sizeof(link->words),
				      address - link->address, word);
	return is_read;
}

static bool push(struct evaluation *state, uint64_t value)
{
	if (state->depth == DEEPEST_EXPRESSION)
		return false;
	state->stack[state->depth++] = value;
	return true;
}

static bool push_register(struct evaluation *state, uint64_t number, uint64_t offset)
{
	uint64_t index = register_index(state->copy, number);

	return index < REGISTER_COUNT && push(state, state->registers->at[index] + offset);
}

static bool combine(uint8_t operation, uint64_t *left, uint64_t right)
{
	switch (operation) {
	case DW_OP_plus:
		*left += right;
		return true;
	case DW_OP_minus:
		*left -= right;
		return true;
	case DW_OP_mul:
		*left *= right;
		return true;
	case DW_OP_and:
		*left &= right;
		return true;
	case DW_OP_shl:
		*left <<= right % 64;
		return true;
	case DW_OP_ge:
		*left = (int64_t)*left >= (int64_t)right;
		return true;
	default:
		return false;
	}
}

/* Compilers, PLTs, signal frames and OpenSSL's assembly use no more than these. */
static bool apply(struct evaluation *state, const Dwarf_Op *op)
{
	if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		return push_register(state, (uint64_t)op->atom - DW_OP_breg0, op->number);
	if (op->atom == DW_OP_bregx || op->atom == DW_OP_regx)
		return push_register(state, op->number, op->number2);
	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		return push(state, (uint64_t)op->atom - DW_OP_lit0);
	if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		return push(state, op->number);
	if (op->atom == DW_OP_call_frame_cfa)
		return push(state, state->cfa);
	if (!state->depth)
		return false;

	uint64_t *top = &state->stack[state->depth - 1];

	if (op->atom == DW_OP_deref)
		return stack_word(state->copy, *top, top);
	if (op->atom == DW_OP_plus_uconst)
		return combine(DW_OP_plus, top, op->number);
	return op->atom == DW_OP_stack_value ||
	       (--state->depth && combine(op->atom, top - 1, *top));
}

static bool evaluate(struct evaluation *state, const Dwarf_Op *ops, size_t count, uint64_t *result)
{
	state->depth = 0;
	for (size_t i = 0; i < count; i++)
		if (!apply(state, &ops[i]))
			return false;
	if (state->depth)
		*result = state->stack[state->depth - 1];
	return state->depth;
}

enum recovery {
	RECOVERED, /* or it has not changed */
	UNDEFINED,
	UNREADABLE,
};

static enum recovery recover(struct evaluation *state, Dwarf_Frame *rules, int number,
			     uint64_t *value)
{
	Dwarf_Op room[3], *ops;
	uint64_t result;
	size_t count;

	if (dwarf_frame_register(rules, number, room, &ops, &count) != 0)
		return UNREADABLE;
	if (!count)
		return ops ? UNDEFINED : RECOVERED;
	if (!evaluate(state, ops, count, &result))
		return UNREADABLE;
	if (ops[count - 1].atom != DW_OP_stack_value && ops[count - 1].atom != DW_OP_regx)
		return stack_word(state->copy, result, value) ? RECOVERED : UNREADABLE;
	*value = result;
	return RECOVERED;
}

/* A register that cannot be recovered keeps its value, which is right once it was popped again. */
enum step_result step_by_rules(const struct stack_copy *copy, Dwarf_Frame *rules,
			       struct registers *registers)
{
	struct evaluation state = { copy, .registers = registers };
	struct registers caller = *registers;
	bool is_signal = false;
	int return_column = dwarf_frame_info(rules, NULL, NULL, &is_signal);
	uint64_t return_index = register_index(copy, (uint64_t)return_column);
	Dwarf_Op *ops;
	size_t count;

	if (return_index == REGISTER_COUNT)
		return STEP_FAILED;

	bool has_cfa = dwarf_frame_cfa(rules, &ops, &count) == 0 &&
		       evaluate(&state, ops, count, &state.cfa);
	enum recovery found = recover(&state, rules, return_column, &caller.at[return_index]);

	if (found != RECOVERED || !has_cfa)
		return found == UNDEFINED ? STEP_OUTERMOST : STEP_FAILED;
	caller.at[REGISTER_SP] = state.cfa;
	for (uint64_t number = 0, index; (index = register_index(copy, number)) < REGISTER_PC;
	     number++)
		if (index != return_index && (index != REGISTER_SP || is_signal))
			recover(&state, rules, (int)number, &caller.at[index]);
	caller.at[REGISTER_PC] = caller.at[return_index] & CODE_ADDRESS_MASK;
	*registers = caller;
	return !caller.at[REGISTER_PC] ? STEP_OUTERMOST
	       : is_signal             ? STEP_TO_INTERRUPTED
				       : STEP_TO_CALLER;
}

static uint64_t address_of(struct slot slot, const struct registers *registers)
{
	return registers->at[slot.base == SLOT_FROM_SP ? REGISTER_SP : REGISTER_FP] +
	       (uint64_t)slot.offset;
}

enum step_result step_by_epilogue(const struct stack_copy *copy, const struct epilogue *epilogue,
				  struct registers *registers)
{
	uint64_t address = address_of(epilogue->return_address, registers), pc;
	uint64_t fp = registers->at[REGISTER_FP];

	if (!epilogue->return_address.base || !stack_word(copy, address, &pc) ||
	    (epilogue->saved_fp.base &&
	     !stack_word(copy, address_of(epilogue->saved_fp, registers), &fp)))
		return STEP_FAILED;
	registers->at[REGISTER_FP] = fp;
	registers->at[REGISTER_SP] = address + word_size(copy);
	registers->at[REGISTER_PC] = pc & CODE_ADDRESS_MASK;
	return STEP_TO_CALLER;
}

enum step_result step_by_frame_pointer(const struct stack_copy *copy, struct registers *registers)
{
	const struct epilogue epilogue = { { SLOT_FROM_FP, (int64_t)word_size(copy) },
					   { SLOT_FROM_FP, 0 } };

	return step_by_epilogue(copy, &epilogue, registers);
}

enum step_result step_without_frame(const struct stack_copy *copy, uint64_t size,
				    struct registers *registers)
{
#ifdef __x86_64__
	if (!stack_word(copy, registers->at[REGISTER_SP] + size, &registers->at[REGISTER_PC]))
		return STEP_FAILED;
	size += word_size(copy);
#else
	(void)copy;
	registers->at[REGISTER_PC] = registers->at[REGISTER_LINK] & CODE_ADDRESS_MASK;
#endif
	registers->at[REGISTER_SP] += size;
	return STEP_TO_CALLER;
}
