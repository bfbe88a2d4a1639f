/* What the rule looked at in a period, and what it could not see. */
#pragma once

#include "analyze/stalls/work/finder.h"

struct checked {
	int64_t floor_ns; /* the shortest delay that was looked for */
	/* Of the requests that the report is about, or else of the calls. All 0 without any. */
	const char *noun;
	int64_t slowest_ns, usual_ns; /* the second of the address where that is longest */
	int64_t parked;
	const char *blind_spot; /* why a stall may have gone unseen; or NULL */
	bool has_pings;
	bool has_open_work; /* a later period will tell of it */
};

struct checked checked_by(const struct finder *finder);
/* Whether the report is about the targets, rather than what the options chose. */
bool is_about_targets(const struct finder *finder);
