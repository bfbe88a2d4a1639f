/*
 * The witness of a JavaScript function. The BPF program includes this too. Objects move and die all
 * the time, so it is a hash of its description, whose parts are the pieces of its name and its
 * file.
 */
#pragma once

#include "record/unwind/vm/witness.h"

/* In words from the frame pointer. A frame that is no function's has a number for a context. */
enum {
	V8_RETURN_SLOT = 1,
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
	V8_LONGEST_DESCRIPTION = 2560,
	V8_FILE = 4, /* in the tag of a part, besides the width of its characters */
};

struct v8_text {
	__u64 address, length, width;
};

struct DESCRIPTION_HEAD v8_function {
	__u64 scope, script;
	__u64 line; /* 0 unless it has been counted */
	/* The hash begins here. */
	__u64 start, source_length;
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

/*
 * While the collector runs, an object that it has moved has the new address in place of its map.
 * Its other fields are still there, whereas the new ones may not be yet. A string that only refers
 * to another is not moved, but gets that one's address.
 */
TARGET_STEP __u64 v8_type(struct vm_plan *plan, __u64 object)
{
	__u64 map = plan && v8_is_object(object) ? v8_field(object, 0) : 0;
	__u16 type = 0;

	if (plan && map && v8_is_object(map + 1)) {
		__u64 actual = v8_field(object, plan->v8.actual);

		if (actual == map + 1 || v8_field(actual, 0) == map)
			return V8_THIN;
		map = word_at(map);
	}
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

TARGET_STEP __u64 v8_add_piece(struct vm_plan *plan, struct description *out, __u64 string,
			       __u64 type, __u64 tag)
{
	struct v8_text text = { 0 };

	return v8_locate(plan, string, type, &text) &&
	       text.length * text.width <= V8_LONGEST_PIECE &&
	       description_add(out, text.address, text.length * text.width, tag | text.width);
}

/* A name such as "exports.handler" is a chain of pieces. What is no string has no text. */
TARGET_STEP __u64 v8_add_text(struct vm_plan *plan, struct description *out, __u64 string,
			      __u64 tag)
{
	for (int pieces = 0; plan && pieces < V8_MOST_PIECES; pieces++) {
		__u64 type = v8_type(plan, string);

		if (type >= V8_NO_STRING)
			return type != ~0ULL;
		if ((type & V8_FORM) != V8_CONS)
			return v8_add_piece(plan, out, string, type, tag);

		__u64 first = v8_field(string, plan->v8.first);

		if (!v8_add_piece(plan, out, first, v8_type(plan, first), tag))
			return false;
		string = v8_field(string, plan->v8.second);
	}
	return false;
}

TARGET_INLINE __u64 v8_slot(__u64 scope, __u64 slot)
{
	return v8_field(scope, (slot + 1) * sizeof(__u64));
}

/*
 * After the locals, a ScopeInfo has the name, a number, and for a function the name that was
 * inferred. The position follows those, unless it has a slot before the locals.
 */
TARGET_INLINE bool v8_add_name(struct vm_plan *plan, struct description *out, __u64 scope)
{
	struct v8_function *function = (struct v8_function *)out->bytes;
	__u64 locals = v8_slot(scope, plan->v8.local_count_slot) >> 32;
	__u64 slot =
		plan->v8.first_local_slot + locals + (locals > V8_MOST_LISTED_LOCALS ? 1 : locals);
	__u64 name = v8_slot(scope, slot), inferred = v8_slot(scope, slot + 2);

	slot = plan->v8.first_local_slot > V8_POSITION_SLOT ? V8_POSITION_SLOT
							    : slot + 2 + v8_is_object(inferred);
	function->start = v8_slot(scope, slot) >> 32;
	if (!v8_is_object(name) || !v8_length(plan, name))
		name = inferred;
	return !v8_is_object(name) || v8_add_text(plan, out, name, 0);
}

TARGET_STEP __u64 v8_hash(struct description *description)
{
	__u64 hash = 1;

	if (!description || description->size > V8_LONGEST_DESCRIPTION)
		return 0;
	for (__u64 at = __builtin_offsetof(struct v8_function, start);
	     at < V8_LONGEST_DESCRIPTION && at < *(volatile __u64 *)&description->size;
	     at += sizeof(hash))
		hash = vm_hash(hash, description_word(description, at));
	return hash;
}

/* Of a SharedFunctionInfo. Returns its identity, or 0. */
TARGET_INLINE __u64 v8_describe(struct vm_plan *plan, struct description *out, __u64 shared)
{
	const struct v8_plan *at = &plan->v8;
	struct v8_function *function = (struct v8_function *)out->bytes;
	__u64 script = v8_field(shared, at->script);

	if (v8_type(plan, script) != at->script_type)
		return 0;
	out->size = sizeof(*function);
	function->scope = v8_field(shared, at->scope);
	function->script = script;
	function->line = 0;
	function->source_length = v8_length(plan, v8_field(script, at->script_source));
	return v8_add_name(plan, out, function->scope) &&
			       v8_add_text(plan, out, v8_field(script, at->script_name), V8_FILE)
		       ? v8_hash(out)
		       : 0;
}

/* A description needs these checks before it is used. A witness does not. */
TARGET_INLINE bool v8_is_sound(struct vm_plan *plan, __u64 shared,
			       const struct v8_function *function)
{
	return v8_type(plan, shared) == plan->v8.shared_type &&
	       v8_type(plan, function->scope) == plan->v8.scope_type;
}

/* The key is a JSFunction, and the object its SharedFunctionInfo, which moves far less. */
TARGET_INLINE void v8_function_witness(struct vm_plan *plan, struct witness *witness,
				       struct description *out)
{
	if (v8_type(plan, witness->key) - plan->v8.function_type >= V8_FUNCTION_TYPES)
		return;
	witness->object = v8_field(witness->key, plan->v8.shared);
	witness->identity = v8_describe(plan, out, witness->object);
}

/* The key is an instruction, and those around it tell its code from any that came later. */
TARGET_STEP __u64 v8_code_witness(struct vm_plan *plan, struct witness *witness)
{
	__u64 words[4] = { 0 };

	if (!plan || !witness ||
	    !target_read(words, sizeof(words), witness->key - sizeof(words) / 2))
		return 0;
	witness->identity =
		vm_hash(vm_hash(vm_hash(vm_hash(1, words[0]), words[1]), words[2]), words[3]);
	return 0;
}

TARGET_INLINE bool v8_locate_source(struct vm_plan *plan, const struct v8_function *function,
				    struct v8_text *source)
{
	__u64 string = v8_field(function->script, plan->v8.script_source);

	return v8_locate(plan, string, v8_type(plan, string), source) &&
	       source->length == function->source_length && function->start <= source->length;
}

/* How many of the characters in WORD end a line. */
TARGET_INLINE __u64 v8_line_ends(__u64 word, __u64 width)
{
	__u64 top = 8 * width - 1, ones = width == 1 ? 0x0101010101010101 : 0x0001000100010001;
	__u64 low = ~(ones << top);
	/* A character becomes 0 in the first if it is a newline, and in the second a separator. */
	__u64 a = word ^ ones * '\n', b = width == 1 ? a : (word | ones) ^ ones * 0x2029;
	__u64 zeros = ~((((a & low) + low) | a) & (((b & low) + low) | b)) & ~low;

	return (zeros >> top) * ones >> (63 - top);
}

/* ENDS lines end before FUNCTION. The number of a script's first line follows its name. */
TARGET_INLINE __u64 v8_line(struct vm_plan *plan, const struct v8_function *function, __u64 ends)
{
	__u64 offset = v8_field(function->script, plan->v8.script_name + sizeof(__u64));
	__s64 line = 1 + (__s64)(__s32)(offset >> 32) + (__s64)ends;

	return line > 0 ? (__u64)line : 0;
}
