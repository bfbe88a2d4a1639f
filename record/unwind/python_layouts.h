/* Where CPython keeps what names a frame, in 64-bit builds that have the GIL. */
#pragma once

#include <linux/types.h>

/* Offsets that all these versions share. */
enum {
	PY_OBJECT_TYPE = 8,
	PY_OBJECT_SIZE = 16,
	PY_TYPE_BASIC_SIZE = 32,
	PY_BYTES_DATA = 32,
	PY_STRING_STATE = 32,
	PY_COMPACT_EXTRA = 16, /* by which the header of a string grows if it is not ASCII */
	PY_OWNED_BY_C = 3,
};

struct python_layout {
	__u16 minor;
	/* Of a frame up to 3.10, and then of a code object, whose instructions begin there. */
	__u16 basic_size;
	__u8 thread_id, top;                  /* in PyThreadState */
	__u8 has_cframe, current, caller;     /* in _PyCFrame, which `top` then points to */
	__u8 code, previous, position, owner; /* in a frame; 3.11 has `is_entry` for the last */
	__u8 first_line, file, name, lines;   /* in PyCodeObject */
	__u8 ascii;                           /* the size of PyASCIIObject */
};

#define PYTHON_LAYOUTS 6

static const struct python_layout python_layouts[PYTHON_LAYOUTS] = {
	{ 9, 368, 176, 24, 0, 0, 0, 32, 24, 104, 0, 40, 104, 112, 120, 48 },
	{ 10, 360, 176, 24, 0, 0, 0, 32, 24, 96, 0, 40, 104, 112, 120, 48 },
	{ 11, 184, 152, 56, 1, 8, 16, 32, 48, 56, 68, 72, 112, 128, 136, 48 },
	{ 12, 192, 136, 56, 1, 0, 8, 0, 8, 56, 70, 68, 112, 128, 136, 40 },
	{ 13, 200, 152, 72, 0, 0, 0, 0, 8, 56, 70, 68, 112, 128, 136, 40 },
	{ 14, 208, 152, 72, 0, 0, 0, 0, 8, 56, 74, 68, 112, 128, 136, 40 },
};
