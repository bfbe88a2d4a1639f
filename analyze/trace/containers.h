/* What a recording says of containers, and of the pid namespace in which it was made. */
#pragma once

#include "analyze/trace/string_table.h"
#include "common/container.h"

/* Starts as { 0 }. A container goes by its id, as a transient string. */
struct trace_containers {
	struct map by_id;
	struct container_choice target; /* its text is interned */
	struct map local_pids, host_pids;
};

void trace_containers_free(struct trace_containers *containers);
/* Each of NAME and POD may be empty. */
void trace_containers_name(struct trace_containers *containers, const char *id, const char *name,
			   const char *pod, int64_t time_ns);
/* Before a sweep, once all else is marked: forgets those that nothing has referred to lately. */
void trace_containers_sweep(struct trace_containers *containers, struct string_table *strings,
			    int64_t now_ns);

/* It has a name, if only from its id. If ID is NULL, all of it is empty. */
struct container trace_container(const struct trace_containers *containers, const char *id);
/* ID may be NULL. A CHOICE that is not given takes none. */
bool trace_container_is_chosen(const struct trace_containers *containers,
			       const struct container_choice *choice, const char *id);
/* Reports an error unless CHOICE means one of them, or is not given. PATH is the trace's. */
bool trace_containers_check(const struct trace_containers *containers,
			    const struct container_choice *choice, const char *path);

void trace_set_local_pid(struct trace_containers *containers, int32_t pid, int32_t local_pid);
/* The id that a process has where lrec ran, and so the one to type there. */
int32_t trace_local_pid(const struct trace_containers *containers, int32_t pid);
/* The host's id of the process that a user means: first the one that has that id where lrec ran. */
int32_t trace_host_pid(const struct trace_containers *containers, int32_t typed);
