/* The processes whose system calls are recorded: COMMAND, those of -p, --cgroup, --container or
 * --pod, and their descendants. */
#pragma once

#include "record/system/containers.h"
#include "record/system/kernel_ids.h"

/* Starts as { 0 }. Process ids are those that the recorder sees. */
struct targets {
	struct kernel_ids *ids; /* NULL outside a pid namespace */
	/* Why, in one, only the recorder's and COMMAND's are known, so that /proc is of no use. */
	char *blindness;
	int32_t recorder, command;
	id_list attached;   /* the -p processes */
	id_list pidfds;     /* of those; -1 where the kernel has none */
	const char *cgroup; /* or NULL */
	struct cgroup_hierarchy hierarchy;
	struct containers *containers;
	struct container_choice choice; /* in the words of `chosen`, which hold after a restart */
	struct container chosen;
	/* A bit for each of the kernel's pids, which children inherit; or NULL. */
	const uint64_t *family;
};

/* A process can become a target without descending from one. */
static inline bool targets_have_members(const struct targets *targets)
{
	return targets->cgroup || container_choice_is_given(&targets->choice);
}

static inline bool targets_exist(const struct targets *targets)
{
	return targets->command || targets->attached.count || targets_have_members(targets);
}

/* `ids` and `blindness` are set beforehand. */
bool targets_attach(struct targets *targets, const id_list *pids, const char *cgroup,
		    const struct container_choice *choice);
void targets_free(struct targets *targets);

/* It is in the cgroup or the containers. FILE is for scratch. */
bool targets_have_member(const struct targets *targets, int32_t pid, struct bytes *file);
bool targets_have_container(const struct targets *targets, const struct container *container);
/* Only `family` tells of the descendants that have lost their parents. */
id_list targets_list_processes(const struct targets *targets);
/* Sorted. Without `family`, a process is listed even if it has just ended. */
id_list targets_list_threads(const struct targets *targets);

/* Appends the header's notes about them. */
void targets_note(const struct targets *targets, struct bytes *notes);
