/* The descriptions of HotSpot's code and methods. The BPF program includes this too. */
#pragma once

#include "record/unwind/vm/hotspot/witness.h"

enum {
	LONGEST_SYMBOL = 1024,
	HAS_LINES = 1,
	FIRST_HIGH_BYTE = 192,
	LONGEST_NUMBER = 5,
	FIRST_WITHOUT_ZEROS = 20, /* the version from which no byte of a number is 0 */
	LARGEST_FRAME_WORDS = 1 << 16,
	DEEPEST_INLINING = 64,
	MOST_HALVINGS = 24,
	CODE_WINDOW = 2048,
};

/* The parts of a method. It may lack the last two. */
enum {
	PART_CLASS,
	PART_NAME,
	PART_FILE,
	PART_LINES,
};

struct DESCRIPTION_HEAD method_head {
	__u64 bytecode, bytecode_size;
};

enum blob_kind {
	BLOB_STUB,
	BLOB_DISPATCH,    /* a stub that has no frame */
	BLOB_SAFEPOINT,   /* one that gets its return address only from its callee */
	BLOB_DEOPTIMIZER, /* one that rewrites the frames of its callers */
	BLOB_INTERPRETER,
	BLOB_COMPILED,
	BLOB_WRAPPER, /* of a native method */
};

struct DESCRIPTION_HEAD code_blob {
	__u64 address, label; /* the second points to a string, which tells the kind */
	__u64 code, code_end, frame_complete;
	__u64 frame_size;    /* with the return address; or 0 */
	enum blob_kind kind; /* the unwinder finds it */

	/* In a stub, the rest is garbage. */
	__u64 method;
	__u64 deopt_handlers[2]; /* the return addresses of frames that are to be deoptimized */
	__u64 original_pc;       /* where such a frame keeps the real one */
};

/*
 * Of one address in a blob. It ends with the last scope. A part may follow with the code around the
 * address, whose tag is its offset in all the code.
 */
struct DESCRIPTION_HEAD code_head {
	struct code_blob blob;
	__u64 scope_count; /* 0 unless it is a safepoint */
	struct scope {
		__u64 method, position;
	} scopes[DEEPEST_INLINING]; /* the innermost first */
};

TARGET_INLINE __u64 code_head_size(__u64 scope_count)
{
	return __builtin_offsetof(struct code_head, scopes) + scope_count * sizeof(struct scope);
}

/* The compressed number that BYTES begin with, and its length in the upper half; or 0. */
TARGET_STEP __u64 hotspot_number(struct vm_plan *plan, __u64 bytes)
{
	__u32 sum = 0, least = plan && plan->hotspot.version >= FIRST_WITHOUT_ZEROS;

	for (__u64 i = 0; i < LONGEST_NUMBER && (__u8)bytes >= least; i++, bytes >>= 8) {
		sum += ((__u8)bytes - least) << 6 * i;
		if ((__u8)bytes < FIRST_HIGH_BYTE || i == LONGEST_NUMBER - 1)
			return (i + 1) << 32 | sum;
	}
	return 0;
}

TARGET_INLINE bool add_symbol(struct vm_plan *plan, struct description *out, __u64 symbol,
			      __u64 tag)
{
	__u64 length = hotspot_get(plan, symbol, SYMBOL_LENGTH);

	return length && length <= LONGEST_SYMBOL &&
	       description_add(out, symbol + hotspot_at(plan, SYMBOL_BODY), length, tag);
}

/* The bytecode follows the ConstMethod, and the lines follow that. False if a check fails. */
TARGET_STEP __u64 hotspot_describe_method(struct vm_plan *plan, struct description *out,
					  __u64 address)
{
	if (!plan || !out)
		return false;

	struct method_head *head = (struct method_head *)out->bytes;
	__u64 method = hotspot_get(plan, address, METHOD_CONST);
	__u64 pool = hotspot_get(plan, method, METHOD_CONSTANTS);
	__u64 holder = hotspot_get(plan, pool, POOL_HOLDER);
	__u64 file = hotspot_get(plan, pool, POOL_FILE) + hotspot_get(plan, holder, CLASS_FILE);

	out->size = sizeof(*head);
	if (!add_symbol(plan, out, hotspot_get(plan, holder, CLASS_NAME), PART_CLASS) ||
	    !add_symbol(plan, out,
			hotspot_constant(plan, pool, hotspot_get(plan, method, METHOD_NAME)),
			PART_NAME) ||
	    (file && !add_symbol(plan, out, hotspot_constant(plan, pool, file), PART_FILE)))
		return false;
	head->bytecode = method + hotspot_at(plan, SIZE_OF_METHOD);
	head->bytecode_size = hotspot_get(plan, method, METHOD_CODE_SIZE);

	__u64 lines = head->bytecode + head->bytecode_size;
	__u64 end = method + hotspot_get(plan, method, METHOD_SIZE) * sizeof(__u64);

	return lines <= end &&
	       (!(hotspot_get(plan, method, METHOD_FLAGS) & HAS_LINES) ||
		description_add(out, lines, end - lines < LONGEST_PART ? end - lines : LONGEST_PART,
				PART_LINES));
}

/* A compiled method's safepoints in the order of their addresses, their scopes, and its methods. */
struct debug_cursor {
	__u64 pcs, scopes, methods;
	__u32 pc_count;
	__u32 scope; /* the offset of the next; or 0 */
};

/* 23 moved the first two out of the blob, and 25 the last. */
TARGET_STEP __u64 hotspot_find_tables(struct vm_plan *plan, struct code_blob *blob,
				      struct debug_cursor *cursor)
{
	if (!plan || !blob || !cursor || !hotspot_at(plan, SIZE_OF_PC))
		return 0;

	__u64 at = blob->address, immutable = hotspot_get(plan, at, NMETHOD_IMMUTABLE);
	__u64 moved = hotspot_get(plan, at, BLOB_MUTABLE);

	cursor->pcs = hotspot_address(plan, at, NMETHOD_PCS, immutable ? immutable : at);
	cursor->scopes = hotspot_address(plan, at, NMETHOD_SCOPES, immutable ? immutable : at);
	cursor->methods = moved ? hotspot_address(plan, at, BLOB_RELOCATION_SIZE, moved)
				: hotspot_address(plan, at, NMETHOD_METADATA,
						  immutable ? blob->code_end : at);

	__u64 end =
		immutable ? cursor->scopes : hotspot_address(plan, at, NMETHOD_DEPENDENCIES, at);

	cursor->pc_count = (__u32)((__u32)(end - cursor->pcs) / hotspot_at(plan, SIZE_OF_PC));
	return 0;
}

/* A step in the search for the safepoint at exactly that OFFSET in the code. False at the end. */
TARGET_STEP __u64 hotspot_halve(struct vm_plan *plan, struct debug_cursor *cursor, __u64 offset)
{
	if (!plan || !cursor || !cursor->pc_count)
		return false;

	__u32 half = cursor->pc_count / 2;
	__u64 entry = cursor->pcs + half * hotspot_at(plan, SIZE_OF_PC);
	__s32 found = (__s32)hotspot_get(plan, entry, PC_OFFSET);

	if (found == (__s32)offset) {
		cursor->scope = (__u32)hotspot_get(plan, entry, PC_SCOPE);
		return false;
	}
	if (found < (__s32)offset) {
		cursor->pcs = entry + hotspot_at(plan, SIZE_OF_PC);
		cursor->pc_count -= half + 1;
	} else {
		cursor->pc_count = half;
	}
	return true;
}

/* A scope begins with its caller's offset, and then its method and its position, each plus 1. */
TARGET_STEP __u64 hotspot_take_scope(struct vm_plan *plan, struct debug_cursor *cursor,
				     struct code_head *head)
{
	if (!plan || !cursor || !head || !cursor->scope)
		return false;

	__u64 at = cursor->scopes + cursor->scope, bytes;
	__u64 caller = target_read(&bytes, sizeof(bytes), at) ? hotspot_number(plan, bytes) : 0;
	__u64 index = hotspot_number(plan, word_at(at += caller >> 32));
	__u64 position = hotspot_number(plan, word_at(at + (index >> 32)));
	__u64 count = head->scope_count;

	TARGET_PIN(count);
	if (!caller || !(__u32)index || !position || count >= DEEPEST_INLINING)
		return false;
	head->scopes[count] =
		(struct scope){ word_at(cursor->methods + ((__u32)index - 1) * sizeof(__u64)),
				(__u32)position ? (__u32)position - 1 : 0 };
	head->scope_count++;
	cursor->scope = (__u32)caller;
	return true;
}

TARGET_INLINE void measure_blob(struct vm_plan *plan, __u64 at, struct code_blob *blob)
{
	__u64 words = hotspot_get(plan, at, BLOB_FRAME_SIZE);
	__s16 complete = (__s16)hotspot_get(plan, at, BLOB_FRAME_COMPLETE);

	blob->address = at;
	blob->label = hotspot_get(plan, at, BLOB_NAME);
	blob->code = hotspot_address(plan, at, BLOB_CODE, at);
	blob->code_end = hotspot_address(plan, at, BLOB_DATA, at);
	blob->frame_complete = complete < 0 ? blob->code_end : blob->code + (__u64)complete;
	blob->frame_size = words < LARGEST_FRAME_WORDS ? words * sizeof(__u64) : 0;
	blob->method = hotspot_get(plan, at, NMETHOD_METHOD);
	blob->deopt_handlers[0] = hotspot_address(plan, at, NMETHOD_DEOPT, at);
	blob->deopt_handlers[1] = hotspot_address(plan, at, NMETHOD_HANDLE_DEOPT, at);
	blob->original_pc = hotspot_get(plan, at, NMETHOD_ORIGINAL_PC);
}

/* A blob that was freed keeps its bytes. */
TARGET_INLINE bool hotspot_is_used(struct vm_plan *plan, __u64 blob)
{
	return hotspot_get(plan, blob - hotspot_at(plan, SIZE_OF_BLOCK), BLOCK_IS_USED);
}

TARGET_STEP __u64 hotspot_describe_code(struct vm_plan *plan, struct description *out, __u64 blob,
					__u64 pc)
{
	if (!plan || !out || !hotspot_is_used(plan, blob))
		return false;

	struct code_head *head = (struct code_head *)out->bytes;
	struct debug_cursor cursor = { 0 };

	measure_blob(plan, blob, &head->blob);
	head->scope_count = 0;
	hotspot_find_tables(plan, &head->blob, &cursor);
	for (int i = 0; i < MOST_HALVINGS; i++)
		if (!hotspot_halve(plan, &cursor, pc - head->blob.code))
			break;
	for (int i = 0; i < DEEPEST_INLINING; i++)
		if (!hotspot_take_scope(plan, &cursor, head))
			break;
	if (cursor.scope)
		head->scope_count = 0;
	out->size = code_head_size(head->scope_count);
	return true;
}
