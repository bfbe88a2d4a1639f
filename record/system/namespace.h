/* Events carry the thread ids and the clock of the initial namespaces, wherever lrec runs. */
#pragma once

#include "common/base.h"

/* The number of its inode, or 0 for the initial one. */
uint32_t own_pid_namespace(void);
bool in_cgroup_namespace(void);
/* /proc gives the ids of lrec's own pid namespace, not those of an outer one. */
bool proc_is_own(void);
/* In a container that has the host's pids, the way to the host's files. Otherwise NULL. */
const char *host_root(void);
/* Refuses a time namespace whose monotonic clock is not the kernel's. */
bool check_clock(void);
