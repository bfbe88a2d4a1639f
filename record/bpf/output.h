/* The ring of one CPU, to which a BPF program writes its records. */
#pragma once

#include "common/cpuset.h"
#include "record/bpf/program.h"
#include "record/system/perf_ring.h"
#include "record/write/ring.h"

/* It begins a source's own ring. */
struct output_ring {
	struct ring ring;
	struct perf_ring perf;
	const uint64_t *refused; /* the program counts what did not fit */
	/* Of one of its rings, which also counts the runs that the kernel skipped; or NULL. */
	const struct program *program;
	const __u64 *needs_runs; /* while that is 0, skipped runs are no loss; may be NULL */
	uint64_t needless_runs;
	int64_t asked_ns;
	_Atomic uint64_t skipped, dropped;
	uint64_t in_gaps;
};

/* For each of CPUS, so that a large machine's rings do not take too much of its memory. */
size_t output_ring_size(const struct cpuset *cpus);
/* NAME is the program's map. The ring of an offline CPU stays empty. Close it in any case. */
bool output_ring_open(struct output_ring *self, const struct ring_ops *ops, struct program *program,
		      const char *name, int cpu, size_t size);
/* What the program sends to its map NAME_urgent goes to this ring too, and wakes the writer. */
bool output_ring_add_urgent(struct output_ring *self, struct program *program);
/* The next record, which is not aligned; or NULL. It stays valid until the next call. */
const uint8_t *output_ring_next(struct output_ring *self, uint32_t *size);
void output_ring_lose(struct output_ring *self, uint64_t count);
/* How many were lost since the last call. The caller makes a gap of them. */
uint64_t output_ring_take_loss(struct output_ring *self, int64_t now_ns);
uint64_t output_ring_final_loss(struct ring *ring);
bool output_ring_level(struct ring *ring, struct ring_level *level);
