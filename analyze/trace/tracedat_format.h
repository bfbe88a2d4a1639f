/* The constants of trace-cmd's file format and of ftrace's payloads, read and written. */
#pragma once

#include "common/bytes.h"

#define DAT_MAGIC "\x17\x08\x44tracing"
#define DAT_MAGIC_SIZE 10
#define DAT_LABEL_SIZE 10 /* of "options  " and "flyrecord", with the NUL */

/* In version 7, an option that points to a section has that section's id. */
enum dat_option {
	DAT_DONE = 0,
	DAT_DATE = 1,
	DAT_CPU_STATS = 2,
	DAT_BUFFER = 3,
	DAT_CLOCK = 4,
	DAT_UNAME = 5,
	DAT_OFFSET = 7,
	DAT_CPU_COUNT = 8,
	DAT_TSC_TO_NS = 14,
	DAT_HEADERS = 16,
	DAT_FTRACE_FORMATS = 17,
	DAT_EVENT_FORMATS = 18,
	DAT_KALLSYMS = 19,
	DAT_PRINTK = 20,
	DAT_CMDLINES = 21,
	DAT_TEXT_BUFFER = 22,
	DAT_OPTIONS,
};

/*
 * An option that lrec adds to its exports, and other readers skip. After the signature come notes,
 * as common/format/notes.h writes them, for what the format has no place for. docs/format.md lists
 * them.
 */
#define DAT_NOTES 0x6c72
#define DAT_NOTES_SIGNATURE "lrec notes\n"

/* Every payload starts with its format's id (2 bytes), flags, the preempt count and the tid (4). */
#define COMMON_FIELDS_SIZE 8

enum common_flag {
	IN_HARDIRQ = 0x08,
	IN_SOFTIRQ = 0x10,
	IN_NMI = 0x40,
};

/* An integer of SIZE bytes, at most 8, in a trace's byte order. */
static inline uint64_t load_number(const uint8_t *from, size_t size, bool big_endian)
{
	uint64_t value = 0;

	if (!big_endian && size == 4)
		return load_le32(from);
	if (!big_endian && size == 8)
		return load_le64(from);
	for (size_t i = 0; i < size; i++)
		value = value << 8 | from[big_endian ? i : size - 1 - i];
	return value;
}

static inline void store_number(uint8_t *to, size_t size, uint64_t value, bool big_endian)
{
	for (size_t i = 0; i < size; i++)
		to[big_endian ? size - 1 - i : i] = (uint8_t)(value >> 8 * i);
}
