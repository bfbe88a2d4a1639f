#include "record/write/cpu_groups.h"

#include <glob.h>

#include "common/log.h"
#include "common/units.h"
#include "record/system/files.h"

enum {
	/* A writer takes an event in about a quarter of the least time that a CPU needs to make
	 * one. */
	DEFAULT_CPUS_PER_WRITER = 4
};

static const struct {
	const char *name;
	const char *members; /* a glob, in the directory of a CPU */
} levels[] = {
	{ "core", "topology/thread_siblings_list" },
	{ "package", "topology/core_siblings_list" },
	{ "socket", "topology/core_siblings_list" },
	{ "numa", "node[0-9]*/cpulist" },
};

struct cpuset cpuset_intersection(const struct cpuset *a, const struct cpuset *b)
{
	struct cpuset both;

	for (size_t i = 0; i < ARRAY_SIZE(both.words); i++)
		both.words[i] = a->words[i] & b->words[i];
	return both;
}

static bool is_drained(const group_list *groups, int cpu)
{
	for (size_t i = 0; i < groups->count; i++)
		if (cpuset_has(&groups->at[i].cpus, cpu))
			return true;
	return false;
}

static void split_evenly(const struct cpuset *cpus, int64_t wanted, bool pinned, group_list *groups)
{
	int64_t total = cpuset_count(cpus), count = MIN(wanted, total), rank = 0;

	for (int64_t i = 0; i < count; i++)
		*vector_push(groups) = (struct cpu_group){ 0 };
	cpuset_for_each(cpu, cpus) {
		struct cpu_group *group = &groups->at[rank++ * count / total];

		cpuset_add(&group->cpus, cpu);
		if (pinned)
			cpuset_add(&group->affinity, cpu);
	}
}

/* Where the kernel does not describe a level, as without NUMA, the machine is one part. */
static struct cpuset part_around(const char *sysfs, int cpu, const char *members,
				 const struct cpuset *cpus)
{
	char *pattern = xasprintf("%s/cpu%d/%s", sysfs, cpu, members);
	struct bytes file = { 0 };
	struct cpuset part;
	glob_t found = { 0 };

	if (glob(pattern, 0, NULL, &found) != 0 || !read_file(&file, "%s", found.gl_pathv[0]) ||
	    !cpuset_parse(&part, bytes_text(&file)))
		part = *cpus;
	globfree(&found);
	bytes_free(&file);
	free(pattern);
	return cpuset_intersection(&part, cpus);
}

static void split_by_topology(const char *sysfs, const char *members, const struct cpuset *cpus,
			      group_list *groups)
{
	cpuset_for_each(cpu, cpus) {
		if (is_drained(groups, cpu))
			continue;

		struct cpuset part = part_around(sysfs, cpu, members, cpus);

		*vector_push(groups) = (struct cpu_group){ part, part };
	}
}

static bool refuse_overlap(const struct cpuset *a, const struct cpuset *b, const char *role)
{
	struct cpuset shared = cpuset_intersection(a, b);
	int cpu = cpuset_next(&shared, -1);

	return cpu < 0 || fail("--threads: the %s lists overlap: CPU %d is in two", role, cpu);
}

static bool add_listed_group(char *item, const struct cpuset *recorded, const struct cpuset *online,
			     group_list *groups)
{
	const char *read = strsep(&item, "/");
	struct cpu_group group;

	if (!item || !cpuset_parse(&group.cpus, read) || !cpuset_parse(&group.affinity, item))
		return fail("--threads takes cpu, core, package, numa, a number, or READ/AFFINITY "
			    "CPU lists such as 0-3/0:4-7/4");
	for (size_t i = 0; i < groups->count; i++)
		if (!refuse_overlap(&group.cpus, &groups->at[i].cpus, "READ") ||
		    !refuse_overlap(&group.affinity, &groups->at[i].affinity, "AFFINITY"))
			return false;

	group.cpus = cpuset_intersection(&group.cpus, recorded);
	group.affinity = cpuset_intersection(&group.affinity, online);
	if (!cpuset_count(&group.cpus))
		return fail("--threads: none of the CPUs %s is recorded", read);
	if (!cpuset_count(&group.affinity))
		return fail("--threads: none of the CPUs %s is online", item);
	*vector_push(groups) = group;
	return true;
}

static bool split_as_listed(const char *spec, const struct cpuset *recorded,
			    const struct cpuset *online, group_list *groups)
{
	char *copy = xstrdup(spec), *rest = copy;
	bool ok = true;

	while (ok && rest)
		ok = add_listed_group(strsep(&rest, ":"), recorded, online, groups);
	free(copy);
	cpuset_for_each(cpu, recorded)
		if (ok && cpuset_has(online, cpu) && !is_drained(groups, cpu))
			ok = fail("--threads: no thread reads CPU %d; list it, or leave it out "
				  "with -C",
				  cpu);
	return ok;
}

static bool split(const char *spec, const char *sysfs, const struct cpuset *recorded,
		  const struct cpuset *online, group_list *groups)
{
	struct cpuset active = cpuset_intersection(recorded, online);
	int64_t count = cpuset_count(&active);

	if (!spec) {
		split_evenly(&active, (count - 1) / DEFAULT_CPUS_PER_WRITER + 1, false, groups);
		return true;
	}
	if (!*spec || strcmp(spec, "cpu") == 0 || (parse_integer(spec, &count) && count > 0)) {
		split_evenly(&active, count, true, groups);
		return true;
	}
	for (size_t i = 0; i < ARRAY_SIZE(levels); i++)
		if (strcmp(spec, levels[i].name) == 0) {
			split_by_topology(sysfs, levels[i].members, &active, groups);
			return true;
		}
	return split_as_listed(spec, recorded, online, groups);
}

bool cpu_groups_plan(const char *spec, const char *sysfs, const struct cpuset *recorded,
		     const struct cpuset *online, group_list *groups)
{
	size_t next = 0;

	if (!split(spec, sysfs, recorded, online, groups) || !groups->count)
		return false;
	/* An offline CPU has no place in the topology, but it may come online. */
	cpuset_for_each(cpu, recorded)
		if (!is_drained(groups, cpu))
			cpuset_add(&groups->at[next++ % groups->count].cpus, cpu);
	return true;
}
