/* The witnesses of HotSpot's code and methods. The BPF program includes this too. */
#pragma once

#include "record/unwind/vm/witness.h"

/* Of an interpreted frame on x86-64, in words from its frame pointer. */
enum {
	HOTSPOT_SENDER_SP_SLOT = -1,
	HOTSPOT_METHOD_SLOT = -3,
	HOTSPOT_BYTECODE_SLOT = -8,
	HOTSPOT_LAST_SLOT = -9,
};

enum {
	FREE_SEGMENT = 0xff,
	MOST_HOPS = 48,
};

TARGET_INLINE __u64 hotspot_at(const struct vm_plan *plan, enum hotspot_field field)
{
	return plan->hotspot.fields[field].at;
}

/* A field of OBJECT. 0 if it is absent or cannot be read. */
TARGET_STEP __u64 hotspot_get(struct vm_plan *plan, __u64 object, __u64 field)
{
	if (!plan || field >= HOTSPOT_FIELDS)
		return 0;

	__u64 size = plan->hotspot.fields[field].size;

	if (!size)
		return 0;
	/* The remainder changes no size. It gives a bound that every verifier sees. */
	TARGET_PIN(size);
	return number_at(object + plan->hotspot.fields[field].at,
			 (__u32)((size - 1) % sizeof(__u64) + 1));
}

/* The same for one that is an address in some versions, and an offset from BASE in others. */
TARGET_INLINE __u64 hotspot_address(struct vm_plan *plan, __u64 object, enum hotspot_field field,
				    __u64 base)
{
	return hotspot_get(plan, object, field) +
	       (plan->hotspot.fields[field].size == sizeof(__u64) ? 0 : base);
}

TARGET_INLINE __u64 hotspot_constant(const struct vm_plan *plan, __u64 pool, __u64 index)
{
	return word_at(pool + hotspot_at(plan, SIZE_OF_POOL) + index * sizeof(__u64));
}

TARGET_INLINE bool hotspot_is_interpreter(const struct vm_plan *plan, __u64 pc)
{
	return pc - plan->hotspot.interpreter_start < plan->hotspot.interpreter_size;
}

/* Each byte of a heap's map says how far to go back towards the start of its block. */
TARGET_STEP __u64 hotspot_block_of(struct vm_plan *plan, __u64 offset, __u64 segment_map)
{
	if (!plan)
		return ~0ULL;

	__u64 shift = plan->hotspot.segment_shift % 16, segment = offset >> shift;

	for (int i = 0; i < MOST_HOPS; i++) {
		__u8 hop = FREE_SEGMENT;

		if (!target_read(&hop, 1, segment_map + segment) || hop == FREE_SEGMENT)
			break;
		if (!hop)
			return segment << shift;
		segment -= hop;
	}
	return ~0ULL;
}

/* The key is an address of code, and the object its blob. No two compilations have one id. */
TARGET_STEP __u64 hotspot_code_witness(struct vm_plan *plan, struct witness *witness)
{
	if (!plan || !witness)
		return 0;

	const struct hotspot_plan *at = &plan->hotspot;
	const struct hotspot_heap *heap = at->heaps;

	for (int i = 1; i < HOTSPOT_HEAPS; i++)
		if (witness->key - at->heaps[i].start < at->heaps[i].size)
			heap = &at->heaps[i];
	if (witness->key - heap->start >= heap->size)
		return 0;

	__u64 offset = hotspot_block_of(plan, witness->key - heap->start, heap->segment_map);
	__u64 blob = heap->start + offset + hotspot_at(plan, SIZE_OF_BLOCK);

	if (offset >= heap->size)
		return 0;
	witness->identity = vm_hash(vm_hash(blob, hotspot_get(plan, blob, NMETHOD_ID)),
				    hotspot_get(plan, blob, BLOB_NAME));
	witness->object = blob;
	return 0;
}

/*
 * The key is a Method. The object is the random numbers of its name and its class's. It is 0 if
 * those are not in memory, which they need not be in the archive of classes that are never freed.
 */
TARGET_STEP __u64 hotspot_method_witness(struct vm_plan *plan, struct witness *witness)
{
	if (!plan || !witness)
		return 0;

	__u64 method = hotspot_get(plan, witness->key, METHOD_CONST);
	__u64 pool = hotspot_get(plan, method, METHOD_CONSTANTS);
	__u64 holder = hotspot_get(plan, pool, POOL_HOLDER);

	if (!holder)
		return 0;

	__u64 index = hotspot_get(plan, method, METHOD_NAME);
	__u64 class_name = hotspot_get(plan, holder, CLASS_NAME);
	__u64 name = hotspot_constant(plan, pool, index);
	/* Where it shares a field with the count of references, it is the upper half. */
	__u64 at = hotspot_at(plan, SYMBOL_HASH) + plan->hotspot.fields[SYMBOL_HASH].size - 2;
	__u16 random[2] = { 0 };

	witness->identity = vm_hash(vm_hash(vm_hash(method, index), pool), holder);
	if (target_read(&random[0], 2, class_name + at) && target_read(&random[1], 2, name + at))
		witness->object =
			vm_hash(vm_hash(class_name, name), (__u64)random[0] << 16 | random[1]);
	return 0;
}
