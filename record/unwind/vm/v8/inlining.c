#include "record/unwind/vm/v8/inlining.h"

#include "common/varint.h"
#include "record/unwind/vm/v8/witness.h"

enum {
	CHUNK = 256 << 10, /* of V8's heap; no object but a huge one crosses its edge */
	PAGE = 4096,
	CODE_ALIGNMENT = 16,
	LONGEST_TABLE = 64 << 10,
	WEAK_TAG = 2,
};

/* Offsets that V8 does not publish in every version. */
enum {
	LENGTH_AT = 8,
	ITEMS_AT = 16,
	CODE_AT = 8,
	INSTRUCTIONS_AT = 32,
	START_AT = 40,
	INLINING_SIZE = 16, /* the position of its call, and the index of a literal */
	INLINING_SHIFT = 31,
};

/* Of the object that holds PC, which is the nearest header before it. 0 without one. */
static uint64_t find_instructions(struct vm_plan *plan, uint64_t pc)
{
	uint64_t words[PAGE / sizeof(uint64_t)], first = pc - pc % CODE_ALIGNMENT;

	for (uint64_t at = first; at % CHUNK; at -= CODE_ALIGNMENT) {
		if ((at == first || (at + CODE_ALIGNMENT) % PAGE == 0) &&
		    !target_read(words, PAGE, at - at % PAGE))
			return 0;
		if (v8_is_object(words[at % PAGE / sizeof(*words)]) &&
		    v8_type(plan, at + 1) == plan->v8.instructions_type)
			return at + 1;
	}
	return 0;
}

static uint64_t array_length(uint64_t array)
{
	return v8_field(array, LENGTH_AT) >> 32;
}

static uint64_t array_item(uint64_t array, uint64_t index)
{
	return index < array_length(array)
		       ? v8_field(array, ITEMS_AT + index * sizeof(uint64_t)) & ~(uint64_t)WEAK_TAG
		       : 0;
}

/* The table is pairs of changes: of the offset, with flags below it, and of the position. */
static uint64_t position_before(const struct v8_plan *plan, uint64_t table, uint64_t offset)
{
	uint8_t bytes[LONGEST_TABLE];
	uint64_t size = array_length(table), reached = 0, position = 0;

	if (size > sizeof(bytes) || !target_read(bytes, (size_t)size, table - 1 + ITEMS_AT))
		return 0;
	for (uint64_t at = 0; at < size;) {
		reached += take_varint(bytes, size, &at) >> (plan->version >= 14 ? 2 : 1);
		if (reached >= offset)
			break;
		position += (uint64_t)from_zigzag(take_varint(bytes, size, &at));
	}
	return position;
}

size_t v8_inlined_at(struct vm_plan *plan, uint64_t pc, uint64_t outer,
		     uint64_t shared[V8_DEEPEST_INLINING])
{
	const struct v8_plan *at = &plan->v8;
	uint64_t instructions = find_instructions(plan, pc - 1);
	/* Version 10 has one object for both. */
	bool is_one = at->version == 10;
	uint64_t code = is_one ? instructions : v8_field(instructions, CODE_AT);
	uint64_t start = is_one ? code - 1 + at->code_header : v8_field(code, START_AT);
	uint64_t data = v8_field(code, at->deoptimization_data);

	if (!instructions || (!is_one && v8_field(code, INSTRUCTIONS_AT) != instructions) ||
	    v8_type(plan, data) != at->deoptimization_type)
		return 0;

	uint64_t table = v8_field(code, at->deoptimization_data + sizeof(uint64_t));
	uint64_t position = position_before(at, table, pc - start);
	uint64_t inlinings = array_item(data, at->inlinings_slot);
	uint64_t literals = array_item(data, at->literals_slot);
	size_t count = 0;

	for (uint64_t number; (number = (uint16_t)(position >> INLINING_SHIFT));) {
		uint64_t inlining = ITEMS_AT + (number - 1) * INLINING_SIZE;

		if (count == V8_DEEPEST_INLINING ||
		    number * INLINING_SIZE > array_length(inlinings))
			return 0;
		position = v8_field(inlinings, inlining);

		uint32_t literal = (uint32_t)v8_field(inlinings, inlining + sizeof(position));

		shared[count++] = literal == UINT32_MAX ? outer : array_item(literals, literal);
	}
	return count;
}
