/* A process's waiting goroutines, counted by their stack and by the look that first found them. */
#pragma once

#include "common/map.h"
#include "record/unwind/go/traceback.h"

/* They began to wait between these two times. */
struct onset {
	int64_t earliest_ns, latest_ns;
};

struct cohort {
	struct cohort *older;
	struct onset onset;
	uint32_t count, told; /* to leave it, take one from the first */
};

typedef void payload_sink(void *context, const struct bytes *payload);

/* Starts as { SINK, CONTEXT, KERNEL_PID }. */
struct cohorts {
	payload_sink *sink;
	void *context;
	int32_t kernel_pid; /* by which a recording knows the process */
	struct map by_stack;
	VECTOR(struct parking *) all;
	int64_t payloads, told_ns, repeated_ns;
	struct cohort uncounted; /* for the stacks past the limit */
};

struct cohort *cohorts_join(struct cohorts *self, const struct traceback *traceback,
			    struct onset onset);
/*
 * After a look: tells what has changed, in the payloads of docs/format.md. The look before began at
 * SEEN_NS.
 */
void cohorts_tell(struct cohorts *self, const struct go_program *program, int64_t seen_ns);
void cohorts_free(struct cohorts *self);
