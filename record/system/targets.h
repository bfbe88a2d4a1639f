/* The processes whose system calls are recorded: COMMAND, those of -p or --cgroup, and their
 * descendants. */
#pragma once

#include "record/system/cgroups.h"

/* Starts as { 0 }. Process ids are the kernel's, which are ours only outside a pid namespace. */
struct targets {
	bool in_namespace;
	int32_t recorder, command;
	id_list attached;   /* the -p processes */
	id_list pidfds;     /* of those; -1 where the kernel has none */
	const char *cgroup; /* or NULL */
	struct cgroup_hierarchy hierarchy;
};

static inline bool targets_exist(const struct targets *targets)
{
	return targets->command || targets->attached.count || targets->cgroup;
}

bool targets_attach(struct targets *targets, const id_list *pids, const char *cgroup);
void targets_free(struct targets *targets);

/* Without the descendants that have lost their parents. */
id_list targets_list_processes(const struct targets *targets);
/* Sorted. A process is listed even if it has just ended, because an empty filter passes all. */
id_list targets_list_threads(const struct targets *targets);

/* Appends the header's notes about them. */
void targets_note(const struct targets *targets, struct bytes *notes);
