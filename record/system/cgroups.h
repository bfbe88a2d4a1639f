/* The hierarchy of cgroups that has the CPU controller, whether of version 1 or 2. */
#pragma once

#include "record/system/procfs.h"

struct cgroup_hierarchy {
	char *mount;          /* NULL if none is mounted */
	int number;           /* as in /proc/PID/cgroup and in events; 0 for version 2 */
	char *namespace_root; /* the cgroup namespace's path within the mount; or NULL */
};

/* The host's mount, where a container can reach it. */
struct cgroup_hierarchy cgroups_find(void);
void cgroups_free(struct cgroup_hierarchy *hierarchy);

typedef void cgroup_visitor(void *context, const char *directory, const char *path);
/* PATH and each cgroup below it. */
void cgroups_visit(const struct cgroup_hierarchy *hierarchy, const char *path,
		   cgroup_visitor *visit, void *context);
/* Appends the processes of just that cgroup. */
void cgroup_read_processes(const char *directory, id_list *pids);

/* Replaces OUT with the path that RELATIVE, which may lie in OUT, has in a namespace at ROOT. */
const char *cgroup_resolve(const char *root, const char *relative, struct bytes *out);
/* The process's path, which lies in FILE. NULL if it is unknown. */
const char *cgroup_of(const struct cgroup_hierarchy *hierarchy, int32_t pid, struct bytes *file);
/* Appends the processes in PATH and below it. */
void cgroup_list_processes(const struct cgroup_hierarchy *hierarchy, const char *path,
			   id_list *pids);
/* Notes those that have a CPU quota or were ever throttled. */
void note_cgroup_quotas(const struct cgroup_hierarchy *hierarchy, struct bytes *notes);
