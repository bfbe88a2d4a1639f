/* The kernel's filter by thread, which covers a whole instance. */
#pragma once

#include <pthread.h>

#include "record/ftrace/instance.h"
#include "record/system/targets.h"

struct pid_filter {
	const struct targets *targets;
	struct tracefs_instance *instance; /* NULL until it is set */
	pthread_mutex_t lock;
	bool is_lifted, is_refused;
};

/* Limits INSTANCE to the targets. If there are none, it gets every process but the recorder. */
bool pid_filter_set(struct pid_filter *self, const struct targets *targets,
		    struct tracefs_instance *instance);
/* Adds those that have come since. */
void pid_filter_add_targets(struct pid_filter *self);
/*
 * The filter hooks every switch and wakeup of the machine, even while its instance has no events.
 * Lifting it waits for RCU, and needs the targets' `family`.
 */
void pid_filter_lift(struct pid_filter *self);
/*
 * It may miss a thread that is born meanwhile. IDLER is a process that makes no calls: an empty
 * filter would pass all.
 */
void pid_filter_restore(struct pid_filter *self, int32_t idler);
