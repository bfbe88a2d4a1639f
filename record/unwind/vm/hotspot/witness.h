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
	__u64 blob = heap->start + offset + at->block_size;

	if (offset >= heap->size)
		return 0;
	witness->identity = vm_hash(vm_hash(blob, number_at(blob + at->compile_id, 4)),
				    word_at(blob + at->blob_name));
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

	const struct hotspot_plan *at = &plan->hotspot;
	__u64 method = word_at(witness->key + at->const_method);
	__u64 pool = method ? word_at(method + at->constants) : 0;
	__u64 holder = pool ? word_at(pool + at->pool_holder) : 0;

	if (!holder)
		return 0;

	__u64 index = number_at(method + at->name_index, 2);
	__u64 class_name = word_at(holder + at->class_name);
	__u64 name = word_at(pool + at->pool_size + index * sizeof(__u64));
	__u16 random[2] = { 0 };

	witness->identity = vm_hash(vm_hash(vm_hash(method, index), pool), holder);
	if (target_read(&random[0], 2, class_name + at->symbol_hash) &&
	    target_read(&random[1], 2, name + at->symbol_hash))
		witness->object =
			vm_hash(vm_hash(class_name, name), (__u64)random[0] << 16 | random[1]);
	return 0;
}
