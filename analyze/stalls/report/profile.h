/* What a thread was mostly running, from its samples. */
#pragma once

#include "analyze/stalls/account/samples.h"
#include "analyze/symbols/places.h"

struct profile {
	place_list places; /* a typical stack; the caller frees it */
	size_t hot;        /* the index of the innermost function that at least half were in */
	size_t in_hot, samples;
	const char *activity; /* such as "in fork", if most were in the kernel; or NULL */
};

/* There is a sample. */
struct profile profile_of(struct debug_info *info, const struct samples *samples);
