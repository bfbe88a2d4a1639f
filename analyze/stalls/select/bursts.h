/* When a group's stalls happened. */
#pragma once

#include "analyze/stalls/select/stall.h"

void bursts_add(struct bursts *bursts, struct burst burst);
void bursts_merge(struct bursts *into, const struct bursts *from);
/* How much of that time they cover. */
int64_t bursts_cover_ns(const struct bursts *bursts, int64_t start_ns, int64_t end_ns);
/* The median time from one to the next. 0 unless they come regularly. */
int64_t bursts_period_ns(const struct bursts *bursts);

static inline int64_t bursts_count(const struct bursts *bursts)
{
	return (int64_t)bursts->kept.count + bursts->dropped;
}
