/*
 * A stack is unwound up to half a second after it was copied. By then a virtual machine may have
 * freed the code that it points to, and have put other code there. So the BPF program adds a
 * *witness* of what lay at each such address, and a name counts only if its witness still holds
 * once it is read. Code that has only just appeared may be gone by then, so its witness comes with
 * a *description*, which is enough to name it. The unwinder tells the program how, with a *plan*
 * for each process. That program includes this.
 */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

#include "record/unwind/vm/hotspot/fields.h"

#define VM_PLANS 1024
#define VM_PLAN_PROBES 4 /* a plan lies in one of this many slots, from that of its process on */
#define HOTSPOT_HEAPS 3

enum witness_kind {
	WITNESS_CODE,
	WITNESS_FUNCTION,
};

struct __attribute__((packed)) witness {
	__u64 key; /* a word of the stack */
	__u64 object;
	__u64 identity; /* a hash; 0 if nothing is there */
	__u32 kind;
	__u32 description_size; /* of the bytes that follow it in a copy */
};

struct hotspot_plan {
	__u64 code_start, code_size;
	__u64 interpreter_start, interpreter_size; /* once it is known; it is never freed */
	struct hotspot_heap {
		__u64 start, size, segment_map;
	} heaps[HOTSPOT_HEAPS];
	__u16 version, segment_shift;
	struct {
		__u16 at;   /* the offset of a field, or the size of a type */
		__u16 size; /* 0 if it is absent */
	} fields[HOTSPOT_FIELDS];
};

/* Types, and offsets of fields. */
struct v8_plan {
	__u16 function_type, shared_type, scope_type, script_type;
	__u16 instance_type, shared, scope, script, script_name, script_source;
	__u16 length, characters, first, second, actual, slice_offset, resource;
	__u16 local_count_slot, first_local_slot;
	__u16 version, instructions_type, deoptimization_type, code_header, deoptimization_data;
	__u16 literals_slot, inlinings_slot;
};

enum vm_kind {
	VM_HOTSPOT = 1,
	VM_V8,
};

struct vm_plan {
	__s32 pid; /* 0 in a free slot */
	__u32 kind;
	union {
		struct hotspot_plan hotspot;
		struct v8_plan v8;
	};
};
