/* Which writer thread drains which CPUs, and where it runs. */
#pragma once

#include "common/cpuset.h"
#include "common/mem.h"

struct cpu_group {
	struct cpuset cpus;
	struct cpuset affinity; /* empty: wherever lrec itself may run */
};

typedef VECTOR(struct cpu_group) group_list;

/* Puts each RECORDED CPU in exactly one group, as --threads SPEC says. NULL is the default. SYSFS
 * is the directory that has "cpu0". */
bool cpu_groups_plan(const char *spec, const char *sysfs, const struct cpuset *recorded,
		     const struct cpuset *online, group_list *groups);

struct cpuset cpuset_intersection(const struct cpuset *a, const struct cpuset *b);
