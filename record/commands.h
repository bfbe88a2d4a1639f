/* The commands of lrec. Each takes the words from its own name on, and returns the exit status. */
#pragma once

#include "common/opts.h"

/* Options that come before the command. */
struct global_options {
	int debug_threads;
};

/* Sets an int from "threads=N". */
opt_setter opt_debug;

int cmd_record(const struct global_options *global, int argc, char **argv);
int cmd_clean(const struct global_options *global, int argc, char **argv);
