/* What can hold a CPU up without an event: a hypervisor, and its idle states. */
#pragma once

#include "common/bytes.h"
#include "common/cpuset.h"
#include "common/mem.h"

/* For the header. The idle states are those of CPU. */
void note_cpu_facts(int cpu, struct bytes *notes);

/* Starts as { 0 }. */
struct steal_scanner {
	VECTOR(int64_t) ticks; /* by CPU */
	int64_t read_ns;
};

/* Notes what was stolen since the last call. False if this machine has never counted any. */
bool steal_scan(struct steal_scanner *scanner, struct bytes *notes);
void steal_scanner_free(struct steal_scanner *scanner);
