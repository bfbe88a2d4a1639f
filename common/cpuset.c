#include "common/cpuset.h"

#include <ctype.h>
#include <stdlib.h>

void cpuset_add(struct cpuset *set, int cpu)
{
	if (cpu >= 0 && cpu < MAX_CPUS)
		set->words[cpu / 64] |= UINT64_C(1) << (cpu % 64);
}

int cpuset_count(const struct cpuset *set)
{
	int count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(set->words); i++)
		count += __builtin_popcountll(set->words[i]);
	return count;
}

int cpuset_next(const struct cpuset *set, int cpu)
{
	for (cpu++; cpu < MAX_CPUS; cpu = (cpu / 64 + 1) * 64) {
		uint64_t rest = set->words[cpu / 64] >> (cpu % 64);

		if (rest)
			return cpu + __builtin_ctzll(rest);
	}
	return -1;
}

static bool take_cpu(const char **text, long *cpu)
{
	char *end;

	if (!isdigit((unsigned char)**text))
		return false;
	*cpu = strtol(*text, &end, 10);
	*text = end;
	return *cpu < MAX_CPUS;
}

bool cpuset_parse(struct cpuset *set, const char *list)
{
	*set = (struct cpuset){ { 0 } };
	for (;; list++) {
		long first, last;

		if (!take_cpu(&list, &first))
			return false;
		last = first;
		if (*list == '-') {
			list++;
			if (!take_cpu(&list, &last) || last < first)
				return false;
		}
		while (first <= last)
			cpuset_add(set, (int)first++);
		if (*list != ',')
			return !*list || strcmp(list, "\n") == 0;
	}
}

void cpuset_format(const struct cpuset *set, struct bytes *out)
{
	const char *separator = "";

	cpuset_for_each(cpu, set) {
		int first = cpu;

		while (cpuset_has(set, cpu + 1))
			cpu++;
		bytes_printf(out, "%s%d", separator, first);
		if (cpu > first)
			bytes_printf(out, "-%d", cpu);
		separator = ",";
	}
}

void cpuset_format_mask(const struct cpuset *set, struct bytes *out)
{
	bool has_begun = false;

	for (size_t group = MAX_CPUS / 32; group--;) {
		uint32_t bits = (uint32_t)(set->words[group / 2] >> group % 2 * 32);

		if (has_begun || bits || !group)
			bytes_printf(out, has_begun ? ",%08x" : "%x", bits);
		has_begun |= bits != 0;
	}
}
