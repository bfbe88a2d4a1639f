/* Starting other programs. */
#pragma once

#include <signal.h>
#include <sys/types.h>

#include "common/base.h"

/* In place of a descriptor. */
enum {
	SPAWN_INHERIT,
	SPAWN_DEV_NULL = -1,
	SPAWN_UNUSABLE = -2, /* needs no /dev, which a bare root lacks */
};

struct spawn {
	const char *program; /* looked up on PATH unless it has a slash */
	const char *const *argv;
	int input, output, errors, directory;
	const int *kept; /* descriptors that stay open under their numbers */
	size_t kept_count;
	const sigset_t *mask; /* NULL for the caller's */
	bool in_new_session;  /* out of reach of the terminal's signals */
};

/* Returns 0 with errno set on failure. */
pid_t spawn(const struct spawn *spec);

/* For the child of a fork: closes every descriptor from FIRST on. */
void close_from(int first);
