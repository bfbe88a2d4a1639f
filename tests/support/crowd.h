/*
 * Writes the recording of a large, busy machine. Each CPU has its own threads, which take turns in
 * random order, so that a thread has left every cache by the time that it runs again.
 */
#pragma once

#include "common/base.h"

struct crowd_options {
	int cpus, threads; /* at least two threads for each CPU */
	int64_t events;
	/* Also stacks, system calls, interrupts, requests and pages; otherwise only -P sched. */
	bool all_profiles;
	uint32_t chunk_events; /* see builder_new() */
};

/* Of what has both its beginning and its end in the recording. */
struct crowd_total {
	int64_t count, total_ns;
};

struct crowd_truth {
	struct crowd_total waits, calls, requests, timer_interrupts;
	int64_t pages_allocated;
};

/* DIRECTORY exists. */
struct crowd_truth crowd_record(const char *directory, const struct crowd_options *options);
