/* The recent clock rates of each CPU. */
#pragma once

#include "analyze/stalls/history/time_ring.h"

/* The model frees it, but not POOL. */
struct frequency_log *frequency_log_new(struct model *model, struct ring_pool *pool);
/* In kHz, or 0 if it is unknown. */
int64_t frequency_at(const struct frequency_log *log, int cpu, int64_t time_ns);
/* Of any CPU, so far. */
int64_t highest_frequency(const struct frequency_log *log);
