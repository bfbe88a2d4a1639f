/* The commands of lrec. Each takes the words from its own name on, and returns the exit status. */
#pragma once

#include <sys/types.h>

#include "record/config/options.h"

int cmd_record(const struct global_options *global, int argc, char **argv);
int cmd_clean(const struct global_options *global, int argc, char **argv);
int cmd_why(const struct global_options *global, int argc, char **argv);

/* The kernel takes its time over removing an instance, and a verdict need not wait for that. */
struct recorded {
	int status;              /* to exit with */
	bool exists;             /* there is a recording, and it is closed */
	struct session *session; /* what is left to undo; or NULL */
	pid_t sudo;              /* or the child that sees to that; or 0 */
};

/* Call recorded_finish() whatever the result. */
struct recorded record_with(const struct record_options *options);
/* Leaves nothing in the kernel, and returns the status. */
int recorded_finish(struct recorded recorded);
