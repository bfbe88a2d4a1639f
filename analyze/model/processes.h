/* A process: what its threads have in common. It is reached from a task. */
#pragma once

#include "analyze/trace/trace.h"

/* Every process descends from 1, or from the kernel's 2. */
#define LAST_ROOT_PID 2

/* It lasts as long as a task or a child points to it. A pid that is used again gets a new one. */
struct process {
	int32_t pid; /* pid_or_tid() of each of its threads */
	bool descends_from_target;
	bool served;            /* it has answered a request, if model_requests() was called */
	struct process *parent; /* NULL if unknown. It is kept, even if it has ended */
	/* Transient, or NULL. They are known once model_process_details() was called. */
	const char *cgroup, *container, *title;
	int32_t inner_pid; /* in a pid namespace of its own; else 0 */

	uint32_t tasks, living; /* those that point to it, and those of them that are not dead */
	uint32_t children;
	const struct trace *trace;
	struct map *by_pid; /* NULL once it is no longer found there */
};

/* Many traces give no pids. Until its own is known, a thread stands for a process by itself. */
static inline int32_t pid_or_tid(int32_t pid, int32_t tid)
{
	return pid != TID_UNKNOWN ? pid : tid;
}

/* These ask the trace each time, since a recording that is being followed names pids as it goes. */
bool process_is_target(const struct process *process);
bool process_is_lrec(const struct process *process);
/* It is PID, or descends from it. */
bool process_is_within(const struct process *process, int32_t pid);
void process_mark(const struct process *process, struct string_table *strings);
/* Does nothing if that would make a circle. */
void process_set_parent(struct process *process, struct process *parent);
