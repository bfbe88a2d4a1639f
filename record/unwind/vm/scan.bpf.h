/*
 * Adds witnesses to the copy of a stack. It does not know where the frames are, so it takes every
 * word that may belong to one. The unwinder uses only those that do.
 */
#pragma once

#include "record/unwind/stack_copy.h"
#include "record/unwind/vm/hotspot/describe.h"
#include "record/unwind/vm/v8/witness.h"

#define STACK_WORDS (STACK_BYTES / sizeof(__u64))
#define INDEX_MASK 4095
#define WORDS_AT_ONCE 64
#define WORDS_BELOW 4 /* a frame's slots that are looked at lie no further below a word */
#define LARGEST_FRAME 0x100000
#define SIGHTINGS (1 << 14)
#define YOUNG_MS 500
#define TAKEN_SLOTS 256
#define SOURCE_CHUNK 512

/* What one stack may cost. */
#define MOST_WITNESSES 384
#define DESCRIPTIONS_END (SCRIPT_ROOM - MOST_WITNESSES * sizeof(struct witness))
#define WINDOWS_END (DESCRIPTIONS_END / 3)
#define MOST_SOURCE_CHUNKS 256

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

struct scratch {
	struct description code, function;
	__u64 taken[TAKEN_SLOTS]; /* hashes of keys, and of the time of their stack */
	__u64 witnesses, source_chunks;
	/* Of the last script in this stack: how many lines end before each of its first chunks. */
	__u64 source, counted;
	__u32 ends_before[MOST_SOURCE_CHUNKS + 1];
};

/* By role, since their programs interrupt each other. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, STACK_WAITING);
	__type(key, __u32);
	__type(value, struct scratch);
} scratches SEC(".maps");

static __always_inline struct scratch *scratch_of(const struct stack_copy *copy)
{
	return bpf_map_lookup_elem(&scratches, &(__u32){ copy->thread.role });
}

/* False if this stack has that witness already, as after recursion, or has too many. */
TARGET_STEP __u64 vm_wants(struct stack_copy *copy, __u64 kind, __u64 key)
{
	struct scratch *scratch = copy ? scratch_of(copy) : NULL;

	if (!scratch || scratch->witnesses >= MOST_WITNESSES)
		return false;

	__u64 hash = vm_hash(vm_hash(copy->thread.time_ns, kind), key);
	__u64 *slot = &scratch->taken[(hash >> 32) % TAKEN_SLOTS];

	if (*slot == hash)
		return false;
	*slot = hash;
	scratch->witnesses++;
	return true;
}

/*
 * Code that has only just appeared may soon be gone. So it is described while there is room, and
 * the unwinder is woken to read the rest.
 */
TARGET_STEP __u64 vm_should_describe(struct stack_copy *copy, __u64 identity)
{
	struct sighting *sighting =
		bpf_map_lookup_elem(&sightings, &(__u32){ (identity >> 32) % SIGHTINGS });

	if (!copy || !sighting)
		return false;

	__u32 now_ms = (__u32)(copy->thread.time_ns / 1000000);

	if (sighting->identity != (__u32)identity)
		*sighting = (struct sighting){ (__u32)identity, now_ms };
	/* Another CPU may have noted a later time. */
	if (now_ms + 1 - sighting->first_ms > YOUNG_MS)
		return false;
	copy->has_young_code = true;
	return copy->witnesses_size < DESCRIPTIONS_END;
}

TARGET_STEP __u64 vm_add_witness(struct stack_copy *copy, struct witness *witness,
				 struct description *description, __u64 is_described)
{
	if (!copy || !witness || !description)
		return 0;

	__u64 at = (__u64)copy->stack_size + copy->script_size + copy->witnesses_size;
	__u64 size = is_described ? description->size : 0;

	TARGET_PIN(at);
	TARGET_PIN(size);
	if (at > sizeof(copy->stack) - sizeof(*witness))
		return 0;
	if (size > sizeof(description->bytes) ||
	    at > sizeof(copy->stack) - sizeof(*witness) - sizeof(description->bytes) ||
	    copy->witnesses_size + size > DESCRIPTIONS_END ||
	    bpf_probe_read_kernel(copy->stack + at + sizeof(*witness), (__u32)size,
				  description->bytes))
		size = 0;
	witness->description_size = (__u32)size;
	*(struct witness *)(copy->stack + at) = *witness;
	copy->witnesses_size += (__u16)(sizeof(*witness) + size);
	return 0;
}

TARGET_STEP __u64 vm_take_method(struct stack_copy *copy, struct vm_plan *plan, __u64 address)
{
	struct scratch *scratch = copy ? scratch_of(copy) : NULL;
	struct witness witness = { .key = address, .kind = WITNESS_FUNCTION };

	if (!scratch || !vm_wants(copy, WITNESS_FUNCTION, address))
		return 0;
	hotspot_method_witness(plan, &witness);
	if (witness.identity)
		vm_add_witness(copy, &witness, &scratch->function,
			       vm_should_describe(copy, witness.identity ^ witness.object) &&
				       hotspot_describe_method(plan, &scratch->function, address));
	return 0;
}

/* Away from a safepoint, only the instructions tell where the return address is. */
static __always_inline void add_window(struct description *code, __u64 pc)
{
	const struct code_blob *blob = (const struct code_blob *)code->bytes;
	__u64 offset = pc - blob->code > CODE_WINDOW / 4 ? pc - blob->code - CODE_WINDOW / 4 : 0;
	__u64 size = blob->code_end - blob->code - offset;

	if (pc >= blob->code && pc < blob->code_end)
		description_add(code, blob->code + offset, size < CODE_WINDOW ? size : CODE_WINDOW,
				offset);
}

TARGET_STEP __u64 vm_take_code(struct stack_copy *copy, struct vm_plan *plan, __u64 pc)
{
	struct scratch *scratch = copy ? scratch_of(copy) : NULL;
	struct witness witness = { .key = pc, .kind = WITNESS_CODE };

	if (!scratch || !plan || hotspot_is_interpreter(plan, pc) ||
	    !vm_wants(copy, WITNESS_CODE, pc))
		return 0;
	hotspot_code_witness(plan, &witness);
	if (!witness.identity)
		return 0;
	/* The witnesses of inlined methods must leave enough for the outer frames. */
	if (!vm_should_describe(copy, witness.identity) ||
	    scratch->witnesses > MOST_WITNESSES / 3 ||
	    !hotspot_describe_code(plan, &scratch->code, witness.object, pc))
		return vm_add_witness(copy, &witness, &scratch->code, false);

	const volatile struct code_head *head = (const struct code_head *)scratch->code.bytes;

	if (!copy->witnesses_size || (!head->scope_count && copy->witnesses_size < WINDOWS_END))
		add_window(&scratch->code, pc);
	vm_add_witness(copy, &witness, &scratch->code, true);
	vm_take_method(copy, plan, head->blob.method);
	for (__u64 i = 0; i < DEEPEST_INLINING && i < head->scope_count; i++)
		vm_take_method(copy, plan, head->scopes[i].method);
	return 0;
}

/* Of up to a chunk of a script. More than there can be, if it cannot be read. */
TARGET_STEP __u64 vm_count_line_ends(struct description *room, __u64 address, __u64 size,
				     __u64 width)
{
	__u64 ends = 0;

	if (!room)
		return ~0ULL;
	room->size = 0;
	if (!description_add(room, address, size < SOURCE_CHUNK ? size : SOURCE_CHUNK, 0))
		return ~0ULL;
	for (__u64 at = sizeof(struct part);
	     at <= SOURCE_CHUNK && at < *(volatile __u64 *)&room->size; at += sizeof(__u64))
		ends += v8_line_ends(description_word(room, at), width);
	return ends;
}

/* False once CHUNKS are counted, or if the next cannot be read. */
TARGET_STEP __u64 vm_count_chunk(struct scratch *scratch, __u64 chunks, __u64 width)
{
	__u64 at = scratch ? scratch->counted : 0;

	TARGET_PIN(at);
	if (!scratch || at >= chunks || at >= MOST_SOURCE_CHUNKS)
		return false;

	__u32 *before = &scratch->ends_before[at];
	__u64 ends = vm_count_line_ends(&scratch->code, scratch->source + at * SOURCE_CHUNK,
					SOURCE_CHUNK, width);

	if (ends > SOURCE_CHUNK)
		return false;
	before[1] = before[0] + (__u32)ends;
	scratch->counted++;
	scratch->source_chunks++;
	return true;
}

/* A function that lies far into its script is left to the unwinder. */
TARGET_STEP __u64 vm_count_line(struct vm_plan *plan, struct scratch *scratch)
{
	if (!plan || !scratch)
		return 0;

	struct v8_function *function = (struct v8_function *)scratch->function.bytes;
	struct v8_text source = { 0 };

	if (!v8_locate_source(plan, function, &source))
		return 0;

	__u64 size = function->start * source.width, chunks = size / SOURCE_CHUNK;
	__u64 counted = scratch->source == source.address ? scratch->counted : 0;

	if (scratch->source_chunks + chunks > MOST_SOURCE_CHUNKS + counted)
		return 0;
	scratch->source = source.address;
	scratch->counted = counted;
	for (int i = 0; i < MOST_SOURCE_CHUNKS; i++)
		if (!vm_count_chunk(scratch, chunks, source.width))
			break;

	__u64 ends = vm_count_line_ends(&scratch->code, source.address + chunks * SOURCE_CHUNK,
					size % SOURCE_CHUNK, source.width);

	TARGET_PIN(chunks);
	if (chunks > MOST_SOURCE_CHUNKS || ends > SOURCE_CHUNK)
		return 0;
	ends += scratch->ends_before[chunks];
	if (chunks <= scratch->counted)
		function->line = v8_line(plan, function, ends);
	return 0;
}

static __always_inline void take_function(struct stack_copy *copy, struct vm_plan *plan,
					  __u64 address)
{
	struct scratch *scratch = scratch_of(copy);
	struct witness witness = { .key = address, .kind = WITNESS_FUNCTION };

	if (!scratch || !vm_wants(copy, WITNESS_FUNCTION, address))
		return;
	v8_function_witness(plan, &witness, &scratch->function);
	if (!witness.identity)
		return;

	bool is_described =
		vm_should_describe(copy, witness.identity) &&
		v8_is_sound(plan, witness.object, (struct v8_function *)scratch->function.bytes);

	if (is_described)
		vm_count_line(plan, scratch);
	vm_add_witness(copy, &witness, &scratch->function, is_described);
}

/* For the functions that are inlined there, which must leave enough for the outer frames. */
TARGET_STEP __u64 vm_take_instruction(struct stack_copy *copy, struct vm_plan *plan, __u64 pc)
{
	struct scratch *scratch = copy ? scratch_of(copy) : NULL;
	struct witness witness = { .key = pc, .kind = WITNESS_CODE };

	if (!scratch || scratch->witnesses > MOST_WITNESSES / 3 ||
	    !vm_wants(copy, WITNESS_CODE, pc))
		return 0;
	v8_code_witness(plan, &witness);
	return witness.identity ? vm_add_witness(copy, &witness, &scratch->code, false) : 0;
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
	if (!copy || !plan || index < WORDS_BELOW || index * sizeof(__u64) >= copy->stack_size)
		return 0;

	const __u64 *word = words_from(copy, index - WORDS_BELOW) + WORDS_BELOW;
	__u64 address = copy->stack_address + index * sizeof(__u64);

	if (plan->kind == VM_V8) {
		/* It may be a saved frame pointer. */
		if (v8_is_object(word[V8_FUNCTION_SLOT]) && v8_is_object(word[V8_CONTEXT_SLOT]))
			take_function(copy, plan, word[V8_FUNCTION_SLOT]);
		return vm_take_instruction(copy, plan, word[V8_RETURN_SLOT]);
	}
	/* It may be a return address, and what returns there may be interpreted. */
	if (word[HOTSPOT_SENDER_SP_SLOT - 1] - address < LARGEST_FRAME)
		vm_take_method(copy, plan, word[HOTSPOT_METHOD_SLOT - 1]);
	return vm_take_code(copy, plan, word[0]);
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

static __always_inline struct vm_plan *plan_of(__s32 pid)
{
	for (__u32 i = 0; i < VM_PLAN_PROBES; i++) {
		struct vm_plan *plan =
			bpf_map_lookup_elem(&plans, &(__u32){ ((__u32)pid + i) % VM_PLANS });

		if (plan && plan->pid == pid)
			return plan;
	}
	return NULL;
}

TARGET_STEP __u64 vm_add_witnesses(struct stack_copy *copy, __u64 sp, __u64 pc)
{
	struct vm_plan *plan = copy ? plan_of(copy->thread.pid) : NULL;
	struct scratch *scratch = plan ? scratch_of(copy) : NULL;

	if (!scratch)
		return 0;

	bool is_v8 = plan->kind == VM_V8;
	__u64 start = is_v8 ? sp : plan->hotspot.code_start;
	__u64 size = is_v8 ? LARGEST_FRAME : plan->hotspot.code_size;
	__u64 first = (sp - copy->stack_address) / sizeof(__u64);

	scratch->witnesses = scratch->source_chunks = scratch->source = 0;
	if (is_v8)
		vm_take_instruction(copy, plan, pc);
	else if (pc - start < size)
		vm_take_code(copy, plan, pc);
	for (__u64 i = 0; i < STACK_WORDS; i += WORDS_AT_ONCE) {
		if ((first + i) * sizeof(__u64) >= copy->stack_size)
			break;
		vm_scan_words(copy, plan, first + i, start, size);
	}
	return 0;
}
