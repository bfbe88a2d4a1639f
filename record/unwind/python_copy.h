/*
 * Copies a thread's CPython frames, with their names and line tables, to the end of its stack's
 * copy. A moment later they may be gone, and other code may lie at their addresses, so nothing is
 * left to be looked up. The BPF program does it for the thread on its CPU, and the unwinder for one
 * that still waits.
 */
#pragma once

#include "record/unwind/python_frame.h"
#include "record/unwind/python_layouts.h"
#include "record/unwind/stack_copy.h"
#include "record/unwind/target.h"

enum {
	/* On x86-64, glibc has the values of pthread_getspecific() at the thread pointer. */
	FIRST_KEY_VALUE = 0x318,
	KEY_SIZE = 16,
	KEYS = 32,
	/* Once the copy is this full, the rest of it is for names. */
	PYTHON_LINES_END = SCRIPT_BYTES * 3 / 4,
};

/* From 3.14 on, the lowest bits say how the reference is counted. */
TARGET_INLINE __u64 code_of(const struct python_layout *layout, __u64 frame)
{
	return word_at(frame + layout->code) & ~3ULL;
}

/* From 3.12 on, each call of the interpreter puts a frame without code on the C stack. */
TARGET_INLINE bool is_entry_frame(const struct python_layout *layout, __u64 frame)
{
	return layout->minor >= 12 && number_at(frame + layout->owner, 1) >= PY_OWNED_BY_C;
}

/* Whether STATE is this thread's PyThreadState, in that layout. If so, it sets the cursor. */
TARGET_STEP int python_begin(struct stack_copy *copy, __u64 state, __u64 row)
{
	if (!copy || row >= PYTHON_LAYOUTS)
		return false;

	const struct python_layout *layout = &python_layouts[row];

	if (word_at(state + layout->thread_id) != copy->thread.thread_pointer)
		return false;

	__u64 top = word_at(state + layout->top);
	__u64 frame = layout->has_cframe ? word_at(top + layout->current) : top;
	__u64 first = is_entry_frame(layout, frame) ? word_at(frame + layout->previous) : frame;
	__u64 type = word_at(code_of(layout, first) + PY_OBJECT_TYPE);
	__u64 telling_type = layout->minor < 11 ? word_at(first + PY_OBJECT_TYPE) : type;

	/* A type's name would not do: after a fork, constants are not mapped until used. */
	if (!type || word_at(telling_type + PY_TYPE_BASIC_SIZE) != layout->basic_size)
		return false;
	copy->python = (struct python_cursor){ frame, top, type, (__u32)row };
	return true;
}

/* Returns SIZE, or 0 if it was not copied. */
TARGET_STEP int python_append(struct stack_copy *copy, __u64 address, __u64 size)
{
	if (!copy)
		return 0;

	__u64 at = (__u64)copy->stack_size + copy->script_size;

	TARGET_PIN(at);
	TARGET_PIN(size);
	if (size > PYTHON_LONGEST_LINES || at > sizeof(copy->stack) - PYTHON_LONGEST_LINES ||
	    !target_read(copy->stack + at, (__u32)size, address))
		return 0;
	copy->script_size += (__u32)size;
	return (int)size;
}

/* Returns the `size` of a struct python_text, with its `width` above it; or 0. */
TARGET_STEP int python_append_text(struct stack_copy *copy, __u64 string, __u64 header_size)
{
	__u64 state = number_at(string + PY_STRING_STATE, 1), width = state >> 2 & 7;
	__u64 length = word_at(string + PY_OBJECT_SIZE);
	bool is_compact = state & 0x20, is_ascii = state & 0x40;

	if (!is_compact || length > PYTHON_LONGEST_TEXT || length * width > PYTHON_LONGEST_TEXT)
		return 0;
	/* Up to 3.11 there is one more word, for wchar_t. */
	if (!is_ascii)
		header_size += PY_COMPACT_EXTRA + (header_size - 40);
	return python_append(copy, string + header_size, length * width) | (int)width << 16;
}

TARGET_INLINE struct python_text copy_text(struct stack_copy *copy,
					   const struct python_layout *layout, __u64 string)
{
	int packed = python_append_text(copy, string, layout->ascii);

	return (struct python_text){ (__u16)packed, (__u16)(packed >> 16) };
}

TARGET_INLINE void copy_code(struct stack_copy *copy, const struct python_layout *layout,
			     __u64 frame, struct python_frame *out)
{
	__u64 code = code_of(layout, frame), position = word_at(frame + layout->position);

	if (word_at(code + PY_OBJECT_TYPE) != copy->python.code_type || !word_at(code))
		return;
	if (layout->minor >= 11) {
		position -= code + layout->basic_size;
		/* Before it starts, a frame points just below its instructions. */
		if (position + 2 > 2 * word_at(code + PY_OBJECT_SIZE))
			return;
	}

	__u64 name = word_at(code + layout->name), file = word_at(code + layout->file);
	__u64 lines = word_at(code + layout->lines), size = word_at(lines + PY_OBJECT_SIZE);

	out->position = (__s32)(layout->minor == 10 ? 2 * position : position);
	out->first_line = (__s32)number_at(code + layout->first_line, sizeof(__s32));
	/* The interpreter's own code that follows an __init__() has that name for a file. */
	out->is_hidden = layout->minor >= 13 && name == file;
	out->name = copy_text(copy, layout, name);
	out->file = copy_text(copy, layout, file);
	if (copy->script_size < PYTHON_LINES_END)
		out->lines_size = (__u16)python_append(
			copy, lines + PY_BYTES_DATA,
			size < PYTHON_LONGEST_LINES ? size : PYTHON_LONGEST_LINES);
	out->has_all_lines = lines && out->lines_size == size;
}

/* Copies the frame at the cursor, and moves on. False at the end. */
TARGET_STEP int python_step(struct stack_copy *copy)
{
	if (!copy)
		return false;

	struct python_cursor *cursor = &copy->python;
	__u64 row = cursor->row, frame = cursor->frame;
	__u64 at = (__u64)copy->stack_size + copy->script_size;
	struct python_frame out = { 0 };

	TARGET_PIN(row);
	if (!frame || row >= PYTHON_LAYOUTS || copy->script_size > SCRIPT_BYTES)
		return false;

	const struct python_layout *layout = &python_layouts[row];

	copy->script_size += sizeof(out);
	cursor->frame = word_at(frame + layout->previous);
	if (is_entry_frame(layout, frame)) {
		out.anchor = frame;
		out.is_hidden = true;
	} else {
		copy_code(copy, layout, frame, &out);
	}
	if (layout->minor == 11 && number_at(frame + layout->owner, 1)) {
		out.anchor = cursor->cframe;
		cursor->cframe = word_at(cursor->cframe + layout->caller);
	}
	TARGET_PIN(at);
	if (at > sizeof(copy->stack) - sizeof(out))
		return false;
	*(struct python_frame *)(copy->stack + at) = out;
	return true;
}

TARGET_STEP int python_try_key(struct stack_copy *copy, __u64 key)
{
	__u64 state =
		copy ? word_at(copy->thread.thread_pointer + FIRST_KEY_VALUE + key * KEY_SIZE) : 0;

	for (__u64 row = 0; state && row < PYTHON_LAYOUTS; row++)
		if (python_begin(copy, state, row))
			return true;
	return false;
}

/* A thread that has no Python frames gets a `script_size` of 0. */
TARGET_STEP int python_copy(struct stack_copy *copy)
{
	if (!copy)
		return 0;
	copy->script_size = 0;
	copy->python.frame = 0;
	for (__u64 key = 0; copy->thread.thread_pointer && key < KEYS; key++)
		if (python_try_key(copy, key))
			break;
	for (int depth = 0; depth < PYTHON_MOST_FRAMES; depth++)
		if (!python_step(copy))
			break;
	return 0;
}
