/* What the recorder learnt about the CPUs, beyond their events. */
#pragma once

#include "common/mem.h"

#define IDLE_STATES 10
#define STEAL_UNIT_NS (10 * NS_PER_MS) /* of /proc/stat */

enum hypervisor {
	HYPERVISOR_UNKNOWN,
	HYPERVISOR_NONE,
	HYPERVISOR_PRESENT,
};

struct idle_state {
	const char *name; /* interned; NULL if it is unknown */
	int64_t exit_ns;
};

/* At some time between two readings, the hypervisor ran something else. */
struct steal {
	int64_t from_ns, until_ns, stolen_ns;
	int cpu;
};

/* Starts as { 0 }. */
struct cpu_facts {
	enum hypervisor hypervisor;
	struct idle_state idle_states[IDLE_STATES];
	bool counts_steal;
	VECTOR(struct steal) steals; /* in the order of time */
};

/* What the kernel counted in the readings that would have a delay that ended at END_NS. */
int64_t cpu_facts_stolen(const struct cpu_facts *facts, int cpu, int64_t end_ns);
void cpu_facts_forget_before(struct cpu_facts *facts, int64_t time_ns);
