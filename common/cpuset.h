/* Sets of CPU numbers, which need not be contiguous, and their "0,2-4" spelling. */
#pragma once

#include "common/bytes.h"

#define MAX_CPUS 8192 /* the largest CONFIG_NR_CPUS */

struct cpuset {
	uint64_t words[MAX_CPUS / 64];
};

static inline bool cpuset_has(const struct cpuset *set, int cpu)
{
	return cpu >= 0 && cpu < MAX_CPUS && (set->words[cpu / 64] >> (cpu % 64) & 1);
}

void cpuset_add(struct cpuset *set, int cpu);
int cpuset_count(const struct cpuset *set);
/* The first member after CPU, or -1. */
int cpuset_next(const struct cpuset *set, int cpu);
/* A trailing newline, as in sysfs, is allowed. An empty list is not. */
bool cpuset_parse(struct cpuset *set, const char *list);
void cpuset_format(const struct cpuset *set, struct bytes *out);
/* As the kernel reads a mask: "1,00000005". */
void cpuset_format_mask(const struct cpuset *set, struct bytes *out);

#define cpuset_for_each(cpu, set)                                                                  \
	for (int(cpu) = cpuset_next(set, -1); (cpu) >= 0; (cpu) = cpuset_next(set, cpu))
