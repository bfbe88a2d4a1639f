/* Whether usual work became slower for a time. */
#pragma once

#include "common/base.h"

#define EPOCHS 128
/* Of lengths. The first ends at 32 us, and the last begins at 8 s. */
#define OCTAVES 20

struct epoch {
	int64_t count, first_start_ns;
	int64_t cut;
	struct octave {
		int64_t count;
		double total_ns;
	} octaves[OCTAVES];
};

/* The usual length over time. Starts as { 0 }. */
struct trend {
	int64_t start_ns, epoch_ns;            /* the second doubles as needed */
	int64_t counted_ns, counted_before_ns; /* the dates of the latest two sums */
	struct epoch epochs[EPOCHS];
};

/* All 0 if there is none. */
struct shift {
	int64_t start_ns;
	int64_t before_ns, after_ns; /* the usual lengths */
	bool has_ended;
};

/* IS_CUT says that they began before the recording, or while it missed fast ones. */
void trend_add(struct trend *trend, int64_t count, int64_t start_ns, int64_t end_ns, bool is_cut);
/* For those that a light recording has summed up since it last did, and has dated START_NS. */
void trend_add_counted(struct trend *trend, int64_t count, int64_t start_ns, int64_t end_ns);
/* The longest that lasted until SINCE_NS or later. */
struct shift trend_shift(const struct trend *trend, int64_t since_ns);
