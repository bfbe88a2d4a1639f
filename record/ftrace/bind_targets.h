/* Ties COMMAND and the targets to the instances: $LREC_MARKER, their ids, and the pid filter. */
#pragma once

#include "record/ftrace/source.h"
#include "record/system/workload.h"

/*
 * Forks COMMAND with MASK, if there is one, and completes TARGETS. Call it after prepare() and
 * before the first thread starts, since the recorder's threads inherit the filter.
 */
bool ftrace_attach(struct ftrace *ftrace, struct targets *targets, struct workload *workload,
		   const sigset_t *mask);
