/*
 * Adds witnesses to the copy of a stack. It does not know where the frames are, so it takes every
 * word that may belong to one. The unwinder uses only those that do.
 */
#pragma once

#include "record/unwind/stack_copy.h"
#include "record/unwind/vm/hotspot/witness.h"
#include "record/unwind/vm/v8/witness.h"

#define STACK_WORDS (STACK_BYTES / sizeof(__u64))
#define INDEX_MASK 4095
#define WORDS_AT_ONCE 64
#define WORDS_BELOW 4 /* a frame's slots that are looked at lie no further below a word */
#define LARGEST_FRAME 0x100000
#define SIGHTINGS (1 << 14)
#define YOUNG_MS 500

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, VM_PLANS);
	__type(key, __u32);
	__type(value, struct vm_plan);
} plans SEC(".maps");

struct sighting {
	__u32 identity, first_ms;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, SIGHTINGS);
	__type(key, __u32);
	__type(value, struct sighting);
} sightings SEC(".maps");

/* Code that has only just appeared may soon be gone, so the unwinder has to read it at once. */
TARGET_INLINE bool is_young(__u64 identity, __u64 now_ns)
{
	struct sighting *sighting =
		bpf_map_lookup_elem(&sightings, &(__u32){ (identity >> 32) % SIGHTINGS });
	__u32 now_ms = (__u32)(now_ns / 1000000);

	if (!sighting || !identity)
		return false;
	if (sighting->identity != (__u32)identity)
		*sighting = (struct sighting){ (__u32)identity, now_ms };
	return now_ms - sighting->first_ms < YOUNG_MS;
}

TARGET_STEP __u64 vm_add_witness(struct stack_copy *copy, struct witness *witness)
{
	if (!copy || !witness)
		return 0;

	__u64 at = (__u64)copy->stack_size + copy->script_size +
		   copy->witness_count * sizeof(*witness);

	TARGET_PIN(at);
	if (at > sizeof(copy->stack) - sizeof(*witness))
		return 0;
	*(struct witness *)(copy->stack + at) = *witness;
	copy->witness_count++;
	copy->has_young_code |= is_young(witness->identity, copy->thread.time_ns);
	return 0;
}

/* The mask changes no index. It gives a bound that every verifier sees. */
static __always_inline const __u64 *words_from(const struct stack_copy *copy, __u64 index)
{
	TARGET_PIN(index);
	index &= INDEX_MASK;
	TARGET_PIN(index);
	return (const __u64 *)copy->stack + index;
}

TARGET_STEP __u64 vm_take_word(struct stack_copy *copy, struct vm_plan *plan, __u64 index)
{
	if (!copy || !plan || index < WORDS_BELOW || index * sizeof(__u64) >= copy->stack_size ||
	    copy->witness_count >= MOST_WITNESSES)
		return 0;

	const __u64 *word = words_from(copy, index - WORDS_BELOW) + WORDS_BELOW;
	__u64 address = copy->stack_address + index * sizeof(__u64);
	struct witness witness = { .key = word[0] };

	if (plan->kind == VM_V8) {
		/* It may be a saved frame pointer. */
		witness.key = word[V8_FUNCTION_SLOT];
		if (v8_is_object(witness.key) && v8_is_object(word[V8_CONTEXT_SLOT])) {
			v8_function_witness(plan, &witness);
			vm_add_witness(copy, &witness);
		}
		return 0;
	}
	/* It may be a return address, and what returns there may be interpreted. */
	if (!hotspot_is_interpreter(plan, witness.key)) {
		hotspot_code_witness(plan, &witness);
		vm_add_witness(copy, &witness);
	}
	if (word[HOTSPOT_SENDER_SP_SLOT - 1] - address < LARGEST_FRAME) {
		witness = (struct witness){ .key = word[HOTSPOT_METHOD_SLOT - 1] };
		hotspot_method_witness(plan, &witness);
		vm_add_witness(copy, &witness);
	}
	return 0;
}

/* Takes the words from FIRST on whose values lie in a range. */
TARGET_STEP __u64 vm_scan_words(struct stack_copy *copy, struct vm_plan *plan, __u64 first,
				__u64 start, __u64 size)
{
	if (!copy || !plan)
		return 0;

	const __u64 *words = words_from(copy, first);

	for (__u64 i = 0; i < WORDS_AT_ONCE; i++)
		if (words[i] - start < size)
			vm_take_word(copy, plan, first + i);
	return 0;
}

TARGET_STEP __u64 vm_scan_stack(struct stack_copy *copy, struct vm_plan *plan, __u64 sp, __u64 pc)
{
	if (!copy || !plan)
		return 0;

	bool is_v8 = plan->kind == VM_V8;
	__u64 start = is_v8 ? sp : plan->hotspot.code_start;
	__u64 size = is_v8 ? LARGEST_FRAME : plan->hotspot.code_size;
	__u64 first = (sp - copy->stack_address) / sizeof(__u64);
	struct witness witness = { .key = pc };

	if (!is_v8 && pc - start < size) {
		hotspot_code_witness(plan, &witness);
		vm_add_witness(copy, &witness);
	}
	for (__u64 i = 0; i < STACK_WORDS; i += WORDS_AT_ONCE) {
		if ((first + i) * sizeof(__u64) >= copy->stack_size)
			break;
		vm_scan_words(copy, plan, first + i, start, size);
	}
	return 0;
}

static __always_inline void vm_add_witnesses(struct stack_copy *copy, __u64 sp, __u64 pc)
{
	for (__u32 i = 0; i < VM_PLAN_PROBES; i++) {
		__u32 slot = ((__u32)copy->thread.pid + i) % VM_PLANS;
		struct vm_plan *plan = bpf_map_lookup_elem(&plans, &slot);

		if (plan && plan->pid == copy->thread.pid) {
			vm_scan_stack(copy, plan, sp, pc);
			return;
		}
	}
}
