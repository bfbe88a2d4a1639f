/* lrec-analyze, as a child of the recorder. */
#pragma once

#include <sys/types.h>

#include "common/base.h"

/* Says what is wrong if there is none to run. OPTION is what needs it. */
bool analyzer_check(const char *option);

/*
 * Runs it in DIRECTORY, out of reach of the terminal's signals, with both of its outputs going to
 * OUTPUT. ARGV starts with the program's name. Returns 0 with errno set on failure.
 */
pid_t analyzer_spawn(const char *const *argv, int directory, int output);
/* Kills *PID unless it is 0 or has ended, sets it to 0, and returns its wait status. */
int analyzer_end(pid_t *pid);
/* With this process's terminal and stderr, and OUTPUT as its stdout. 0 with errno set. */
pid_t analyzer_spawn_in_foreground(const char *const *argv, int output);

bool analyzer_is_installed(void);
