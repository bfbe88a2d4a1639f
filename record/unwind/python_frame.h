/* What is copied of a CPython frame. The BPF program includes this too. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

#define PYTHON_MOST_FRAMES 128
#define PYTHON_LONGEST_TEXT 512
#define PYTHON_LONGEST_LINES 4096

struct python_text {
	__u16 size;  /* in bytes; 0 if it failed a check */
	__u16 width; /* of a character */
};

/* Its name, its file and its line table follow. */
struct __attribute__((packed)) python_frame {
	/* If C code called it: an address in the native frame that runs it. Or else 0. */
	__u64 anchor;
	__s32 position; /* in bytes of instructions; negative before the first */
	__s32 first_line;
	struct python_text name, file;
	__u16 lines_size;
	__u8 has_all_lines, is_hidden;
};

struct python_cursor {
	__u64 frame, cframe, code_type;
	__u32 row; /* of the layouts */
};
