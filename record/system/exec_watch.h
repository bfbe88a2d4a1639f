/*
 * Notes the title of each target that runs a new program. The kernel tells only that there was an
 * exec, and /proc is read a few milliseconds later. So a process that is over by then costs next
 * to nothing and gets no title, and no argument passes through a ring.
 */
#pragma once

#include "common/cpuset.h"
#include "record/system/perf_ring.h"
#include "record/system/state_dump.h"

struct pending_exec {
	int32_t pid;
	int64_t seen_ns;
};

struct exec_watch {
	const struct state_dump *state_dump;
	VECTOR(struct perf_ring) rings;
	VECTOR(struct pending_exec) pending;
	int epoll_fd;
	bool saw_new_member; /* a target that descends from none; for its user to clear */
	int64_t due_ns;      /* INT64_MAX while nothing has happened */
	int64_t rested_ns;   /* it rests in proportion to its work, which bounds the cost */
};

/* Without targets, or where the kernel refuses perf events, it never notes anything. */
void exec_watch_open(struct exec_watch *watch, const struct state_dump *state_dump,
		     const struct cpuset *cpus);
/* Returns when to call it again, unless exec_watch_fd() is readable sooner. */
int64_t exec_watch_run(struct exec_watch *watch, struct bytes *notes);
/* May be -1. */
int exec_watch_fd(const struct exec_watch *watch);
void exec_watch_close(struct exec_watch *watch);
