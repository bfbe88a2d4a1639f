/*
 * The witness of a JavaScript function. The BPF program includes this too. Objects move and die all
 * the time, so it is a hash of the very text of the name. In the unwinder, plan_keep_text() gets
 * that text as it is hashed, and plan_end_text() is called between the name and the file.
 */
#pragma once

#include "record/unwind/vm/witness.h"

/* In words from the frame pointer. A frame that is no function's has a number for a context. */
enum {
	V8_CONTEXT_SLOT = -1,
	V8_FUNCTION_SLOT = -2,
};

/* The bits of a string's type. */
enum {
	V8_FORM = 7,
	V8_SEQUENTIAL = 0,
	V8_CONS = 1,
	V8_EXTERNAL = 2,
	V8_SLICED = 3,
	V8_THIN = 5,
	V8_ONE_BYTE = 8,
	V8_UNCACHED = 16,
	V8_NO_STRING = 128,
};

enum {
	V8_FUNCTION_TYPES = 17,
	V8_MOST_LISTED_LOCALS = 74,
	V8_POSITION_SLOT = 3,
	V8_MOST_PIECES = 16,
	V8_LONGEST_PIECE = 1024,
	V8_CHUNK = 64,
};

struct v8_text {
	__u64 address, length, width;
};

struct v8_function {
	__u64 scope, script, start;
	__u64 source_identity;
};

TARGET_INLINE bool v8_is_object(__u64 value)
{
	return (value & 7) == 1;
}

TARGET_INLINE __u64 v8_field(__u64 object, __u64 offset)
{
	return word_at(object - 1 + offset);
}

TARGET_INLINE __u64 v8_length(struct vm_plan *plan, __u64 string)
{
	return number_at(string - 1 + plan->v8.length, 4);
}

/* An object that has been moved has no map. */
TARGET_STEP __u64 v8_type(struct vm_plan *plan, __u64 object)
{
	__u64 map = plan && v8_is_object(object) ? v8_field(object, 0) : 0;
	__u16 type = 0;

	if (!plan || !v8_is_object(map) ||
	    !target_read(&type, sizeof(type), map - 1 + plan->v8.instance_type))
		return ~0ULL;
	return type;
}

/* Finds the characters of a string. False unless they are in one piece. */
TARGET_STEP __u64 v8_locate(struct vm_plan *plan, __u64 string, __u64 type, struct v8_text *text)
{
	if (!plan || !text)
		return false;

	const struct v8_plan *at = &plan->v8;

	*text = (struct v8_text){ .length = v8_length(plan, string) };
	for (int hops = 0; hops < 3; hops++) {
		__u64 form = type & V8_FORM;

		if (type >= V8_NO_STRING || type & V8_UNCACHED)
			return false;
		if (form == V8_SEQUENTIAL || form == V8_EXTERNAL) {
			text->width = type & V8_ONE_BYTE ? 1 : 2;
			text->address *= text->width;
			text->address += form == V8_SEQUENTIAL ? string - 1 + at->characters
							       : v8_field(string, at->resource + 8);
			return true;
		}
		if (form == V8_CONS && v8_length(plan, v8_field(string, at->second)))
			return false;
		if (form == V8_SLICED)
			text->address += v8_field(string, at->slice_offset) >> 32;
		string = v8_field(string, form == V8_THIN ? at->actual : at->first);
		type = v8_type(plan, string);
	}
	return false;
}

/* These return HASH with the text added to it, or 0. */
TARGET_STEP __u64 v8_hash_chunk(struct vm_plan *plan, __u64 hash, __u64 address, __u64 size,
				__u64 width)
{
	__u64 words[V8_CHUNK / sizeof(__u64)] = { 0 };

	size = size < V8_CHUNK ? size : V8_CHUNK;
	TARGET_PIN(size);
	if (!plan || !hash || size > V8_CHUNK || !target_read(words, (__u32)size, address))
		return 0;
	plan_keep_text(plan, words, (__u32)size, (__u32)width);
	for (__u64 i = 0; i < V8_CHUNK / sizeof(__u64); i++)
		hash = vm_hash(hash, words[i]);
	return vm_hash(hash, width);
}

TARGET_STEP __u64 v8_hash_piece(struct vm_plan *plan, __u64 hash, __u64 string, __u64 type)
{
	struct v8_text text = { 0 };

	if (!plan || !v8_locate(plan, string, type, &text) ||
	    text.length * text.width > V8_LONGEST_PIECE)
		return 0;
	for (__u64 done = 0; done < V8_LONGEST_PIECE && done < text.length * text.width;
	     done += V8_CHUNK)
		hash = v8_hash_chunk(plan, hash, text.address + done,
				     text.length * text.width - done, text.width);
	return hash;
}

/* A name such as "exports.handler" is a chain of pieces. What is no string has no text. */
TARGET_STEP __u64 v8_hash_text(struct vm_plan *plan, __u64 hash, __u64 string)
{
	for (int pieces = 0; plan && pieces < V8_MOST_PIECES; pieces++) {
		__u64 type = v8_type(plan, string);

		if (type >= V8_NO_STRING)
			return type == ~0ULL ? 0 : hash;
		if ((type & V8_FORM) != V8_CONS)
			return v8_hash_piece(plan, hash, string, type);

		__u64 first = v8_field(string, plan->v8.first);

		hash = v8_hash_piece(plan, hash, first, v8_type(plan, first));
		string = v8_field(string, plan->v8.second);
	}
	return 0;
}

TARGET_INLINE __u64 v8_slot(__u64 scope, __u64 slot)
{
	return v8_field(scope, (slot + 1) * sizeof(__u64));
}

/*
 * After the locals, a ScopeInfo has the name, a number, and for a function the name that was
 * inferred. The position follows those, unless it has a slot before the locals.
 */
TARGET_INLINE __u64 v8_hash_name(struct vm_plan *plan, __u64 scope, struct v8_function *function)
{
	__u64 locals = v8_slot(scope, plan->v8.local_count_slot) >> 32;
	__u64 slot =
		plan->v8.first_local_slot + locals + (locals > V8_MOST_LISTED_LOCALS ? 1 : locals);
	__u64 name = v8_slot(scope, slot), inferred = v8_slot(scope, slot + 2);

	slot = plan->v8.first_local_slot > V8_POSITION_SLOT ? V8_POSITION_SLOT
							    : slot + 2 + v8_is_object(inferred);
	function->start = v8_slot(scope, slot) >> 32;
	if (!v8_is_object(name) || !v8_length(plan, name))
		name = inferred;
	return v8_is_object(name) ? v8_hash_text(plan, 1, name) : 1;
}

/* Of a SharedFunctionInfo; or 0. Its type and its scope's are left to the unwinder to check. */
TARGET_INLINE __u64 v8_identity(struct vm_plan *plan, __u64 shared, struct v8_function *function)
{
	const struct v8_plan *at = &plan->v8;
	__u64 script = function->script = v8_field(shared, at->script);

	if (v8_type(plan, script) != at->script_type)
		return 0;

	__u64 name = v8_hash_name(plan, function->scope = v8_field(shared, at->scope), function);

	plan_end_text(plan);

	__u64 file = v8_hash_text(plan, 1, v8_field(script, at->script_name));

	function->source_identity =
		vm_hash(file, v8_length(plan, v8_field(script, at->script_source)));
	return name && file ? vm_hash(vm_hash(name, function->start), function->source_identity)
			    : 0;
}

/* The key is a JSFunction, and the object its SharedFunctionInfo, which moves far less. */
TARGET_INLINE __u64 v8_function_witness(struct vm_plan *plan, struct witness *witness)
{
	struct v8_function function = { 0 };

	if (v8_type(plan, witness->key) - plan->v8.function_type >= V8_FUNCTION_TYPES)
		return 0;
	witness->object = v8_field(witness->key, plan->v8.shared);
	witness->identity = v8_identity(plan, witness->object, &function);
	return 0;
}
