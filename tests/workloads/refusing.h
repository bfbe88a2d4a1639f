/* For workloads that stand in for a kernel which lacks something. */
#pragma once

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/syscall.h>

#include "tests/workloads/planting.h"

static inline void run_under_filter(struct sock_filter *rules, unsigned short count, char **command)
{
	struct sock_fprog filter = { count, rules };

	require(*command && !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), "seccomp");
	execvp(*command, command);
	require(0, *command);
}
