#include "record/unwind/python_lines.h"

enum {
	NO_LINE_IN_PAIR = -128,
	STARTS_ENTRY = 0x80,
	FORM_SAME_LINE = 10, /* the next two go on by one line and by two */
	FORM_NO_COLUMNS = 13,
	FORM_NO_LINE = 15,
};

/* 3.9: pairs of steps in position and line, which say where each line starts. */
static int64_t line_by_starts(const struct python_frame *frame, const uint8_t *table)
{
	int64_t line = frame->first_line, start = 0;

	for (size_t i = 0; i + 1 < frame->lines_size; i += 2) {
		if ((start += table[i]) > frame->position)
			return line;
		line += (int8_t)table[i + 1];
	}
	return frame->has_all_lines ? line : 0;
}

/* 3.10: pairs of a range's length and the step to its line. */
static int64_t line_by_ranges(const struct python_frame *frame, const uint8_t *table)
{
	int64_t line = frame->first_line, end = 0;

	for (size_t i = 0; i + 1 < frame->lines_size; i += 2) {
		bool has_line = (int8_t)table[i + 1] != NO_LINE_IN_PAIR;

		line += has_line ? (int8_t)table[i + 1] : 0;
		if ((end += table[i]) > frame->position)
			return has_line ? line : 0;
	}
	return 0;
}

/* Six bits in each byte, with the sign in the lowest of all. False if it is cut short. */
static bool add_varint(const uint8_t *at, const uint8_t *end, int64_t *sum)
{
	int64_t value = 0;

	for (int shift = 0; at < end && shift < 36; shift += 6, at++) {
		value |= (int64_t)(*at & 0x3f) << shift;
		if (!(*at & 0x40)) {
			*sum += value & 1 ? -(value >> 1) : value >> 1;
			return true;
		}
	}
	return false;
}

/* From 3.11 on: entries of several forms, whose first byte has the form and the range's length. */
static int64_t line_by_locations(const struct python_frame *frame, const uint8_t *table)
{
	const uint8_t *stop = table + frame->lines_size;
	int64_t line = frame->first_line, end = 0;

	for (const uint8_t *at = table; at < stop; at++) {
		int form = *at >> 3 & 0xf;

		if (!(*at & STARTS_ENTRY))
			continue;
		if (form >= FORM_SAME_LINE && form < FORM_NO_COLUMNS)
			line += form - FORM_SAME_LINE;
		else if (form >= FORM_NO_COLUMNS && form != FORM_NO_LINE &&
			 !add_varint(at + 1, stop, &line))
			return 0;
		if ((end += 2 * (int64_t)((*at & 7) + 1)) > frame->position)
			return form == FORM_NO_LINE ? 0 : line;
	}
	return 0;
}

int64_t python_line(unsigned minor, const struct python_frame *frame, const uint8_t *table)
{
	int64_t line = frame->position < 0 ? frame->first_line
		       : minor == 9        ? line_by_starts(frame, table)
		       : minor == 10       ? line_by_ranges(frame, table)
					   : line_by_locations(frame, table);

	return MAX(line, 0);
}
