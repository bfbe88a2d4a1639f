/* COMMAND: forked early, held until tracing is on, and then run. */
#pragma once

#include <signal.h>
#include <sys/types.h>

#include "common/base.h"

enum {
	STATUS_CANNOT_RUN = 126,
	STATUS_NOT_FOUND = 127,
};

struct account {
	char *name, *home; /* NULL for an id without an entry */
	uid_t uid;
	gid_t gid;
};

/* Starts as { 0 }. */
struct workload {
	char **argv;
	char *program;
	bool switches_user;
	struct account account;
	pid_t pid; /* 0 unless there is a child to wait for */
	int release_fd;
	bool released;
	int wait_status;
};

/* Changes nothing. Returns STATUS_OK, or the status to exit with. USER may be NULL. */
int workload_prepare(struct workload *workload, char **argv, const char *user);
/*
 * Before any thread starts. The child will have MASK, and first calls ANNOUNCE. That and
 * MARKER_PATH may be NULL.
 */
bool workload_fork(struct workload *workload, const char *marker_path, const sigset_t *mask,
		   void (*announce)(const char *marker_path));
void workload_release(struct workload *workload);

/* True once it has ended, which sets `wait_status`. Does not wait. */
bool workload_reap(struct workload *workload);
/* Also ends a child that was never released. */
void workload_free(struct workload *workload);
