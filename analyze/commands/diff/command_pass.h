/* Gives a comparison the time and the breakdown of the command that a trace is of, if any. */
#pragma once

#include "analyze/commands/diff/comparison.h"
#include "analyze/replay/pass.h"

/* The pass's state. The caller sets the first two. */
struct compared_command {
	struct comparison *comparison;
	enum side side;

	struct run *run;
	struct command *command;
};

extern const struct pass compared_command_pass;
