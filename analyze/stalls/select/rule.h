/* Which groups are stalls. docs/explain.md has the rule in ten lines. */
#pragma once

#include "analyze/stalls/select/groups.h"
#include "analyze/stalls/work/finder.h"

/* Healthy servers on virtual machines have single delays below this (control: java-healthy). */
#define ALARMING_NS (50 * NS_PER_MS)
/* They also wait up to this for a CPU or a disk (control: postgres-healthy, beside a load). */
#define PLAINLY_SLOW_NS (100 * NS_PER_MS)

/* Of the waits of a target that has answered no requests. */
int64_t floor_without_requests(const struct finder *finder);
/* At the end of a period: sets each series' floors, and leaves one group for each incident. */
void rule_apply(struct finder *finder, struct groups *groups);
