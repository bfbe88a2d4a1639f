/*
 * A process that parses files which others control. It may crash or hang on them, and it reads none
 * before it is in its sandbox.
 */
#pragma once

#include <sys/types.h>
#include <unistd.h>

#include "common/base.h"

/* Starts as { 0 }. */
struct child {
	pid_t pid; /* 0 while there is none */
	int fd;    /* a socket to it, which keeps message boundaries */
};

/* The child's end of that socket. */
#define CHILD_SOCKET STDIN_FILENO

/* These two set errno. The first runs this program again, with COUNT more descriptors. */
bool child_spawn(struct child *child, char *const *argv, const int *fds, size_t count);
bool child_fork(struct child *child, void (*serve)(const void *context), const void *context);

/*
 * For the child, which is given NAME and ends with its parent. From now on it can only read files
 * and use its descriptors: see sandbox.h. If this is false it must end, and has told its parent.
 */
bool child_confine(const char *name);
/* For the parent, before any other message: why child_confine() failed, as an errno, or 0. */
int child_await_sandbox(const struct child *child, int64_t deadline_ns);

/* False if FD has no message by then. */
bool await_message(int fd, int64_t deadline_ns);

/* If it has ended, it is forgotten, and *STATUS is that of waitpid(). */
bool child_has_ended(struct child *child, int *status);
void child_stop(struct child *child);
