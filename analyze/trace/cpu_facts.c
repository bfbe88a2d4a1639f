#include "analyze/trace/cpu_facts.h"

#include <string.h>

static size_t first_after(const struct cpu_facts *facts, int64_t time_ns)
{
	size_t low = 0;

	for (size_t high = facts->steals.count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (facts->steals.at[middle].until_ns <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* The kernel counts steal once the CPU is back, so only the end matters, and the tick after it. */
int64_t cpu_facts_stolen(const struct cpu_facts *facts, int cpu, int64_t end_ns)
{
	int64_t stolen_ns = 0;

	for (size_t i = first_after(facts, end_ns);
	     i < facts->steals.count && facts->steals.at[i].from_ns < end_ns + STEAL_UNIT_NS; i++)
		if (facts->steals.at[i].cpu == cpu)
			stolen_ns = saturating_add(stolen_ns, facts->steals.at[i].stolen_ns);
	return stolen_ns;
}

void cpu_facts_forget_before(struct cpu_facts *facts, int64_t time_ns)
{
	size_t gone = first_after(facts, time_ns);

	facts->steals.count -= gone;
	if (gone)
		memmove(facts->steals.at, facts->steals.at + gone,
			facts->steals.count * sizeof(*facts->steals.at));
}
