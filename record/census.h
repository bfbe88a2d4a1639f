/* The notes on what exists at one time: at the start, and again for each segment. */
#pragma once

#include "record/targets.h"

struct census {
	const struct targets *targets;
	int32_t guardian;
	bool with_affinities; /* some CPUs are not recorded */
	char *traced_list; /* the kernel's file of the targets' threads; NULL for no descriptors */
};

/* With tracing already on, whatever the scan misses shows in the events. */
void census_note(const struct census *census, struct bytes *notes);
/* In nanoseconds since 1970, for a recent time of the recording. */
int64_t wall_clock_at(int64_t time_ns);
