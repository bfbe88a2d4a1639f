/* The tables of `explain`; and for the comparison, the command that a trace is of, if any. */
#pragma once

#include "analyze/commands/diff/comparison.h"
#include "analyze/replay/pass.h"
#include "analyze/stalls/report/command_report.h"

/* The pass's state. The caller sets the first two. */
struct compared_command {
	struct comparison *comparison;
	enum side side;

	struct stall_report_options stalls;
	struct run *run;
	struct command *command;
};

extern const struct pass compared_command_pass;
