/* What the files that give notes their meaning share. */
#pragma once

#include "analyze/input/lrec/recording.h"
#include "analyze/input/tracepoints.h"
#include "common/units.h"

struct note_kind {
	const char *name;
	void (*take)(struct input_recording *recording, const char *const *field);
};

/* -1 unless it is a number from 0 to below LIMIT. */
static inline int64_t number_below(const char *text, int64_t limit)
{
	int64_t value;

	return parse_integer(text, &value) && value >= 0 && value < limit ? value : -1;
}

static inline int64_t number(const char *text)
{
	return number_below(text, MAX_TIME_NS);
}

static inline int32_t id(const char *text)
{
	return tid_from(number(text));
}

/* Takes NOTE if it is one of those that become events or say what a scan found. */
void take_scan_note(struct input_recording *recording, const struct note *note);
