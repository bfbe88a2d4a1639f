/* The commands of lrec. Each takes the words from its own name on, and returns the exit status. */
#pragma once

#include "record/config/options.h"

int cmd_record(const struct global_options *global, int argc, char **argv);
int cmd_clean(const struct global_options *global, int argc, char **argv);
int cmd_why(const struct global_options *global, int argc, char **argv);

/* Returns the exit status. */
int record_with(const struct record_options *options, bool *has_recording);
