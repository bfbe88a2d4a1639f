/* Estimates what tracing costs, from the number of events and the speed of this kernel. */
#pragma once

#include "record/light/governor.h"
#include "record/light/watch.h"
#include "record/source/source.h"

struct cpu_counts {
	struct event_counts events;
	int64_t hooks, calls;
};

struct meter {
	struct watch *watch;
	const struct source_context *context;
	struct cpu_counts *counts;   /* by CPU, at `read_ns`; the caller frees it */
	int64_t read_ns, reading_ns; /* when it was last read, and the CPU time that this took */
	int64_t unit_ns, calibrated_ns;
};

struct meter meter_new(struct watch *watch, const struct source_context *context, int64_t now_ns);
/* Whether the hooks and calls since the last reading were few. It takes no system call. */
bool meter_is_quiet(const struct meter *self);
/* Since the last reading. */
struct usage meter_read(struct meter *self, int64_t now_ns);
