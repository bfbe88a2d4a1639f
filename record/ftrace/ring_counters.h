/* What the kernel says of a ring in per_cpu/cpuN/stats. Unlike the meta page, it is never stale. */
#pragma once

#include "common/base.h"

struct ring_counters {
	uint64_t entries, bytes; /* not yet read */
	uint64_t overrun;        /* events that were overwritten */
	uint64_t read;
};

/* DIRECTORY is per_cpu/cpuN. */
bool ring_counters_read(const char *directory, struct ring_counters *counters);
