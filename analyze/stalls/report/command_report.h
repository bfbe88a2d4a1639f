/* A command's verdict: its rows of the table `breakdown`, and one screen of text. */
#pragma once

#include "analyze/replay/run.h"
#include "analyze/stalls/command/command.h"
#include "analyze/stalls/report/report.h"

struct command_report;

/*
 * As stall_report_start(), with this in the lead. If the period is the whole of a command's
 * recording, it adds the rows, and has the text to itself unless the command served requests.
 */
const struct command_report *command_report_start(struct run *run,
						  struct stall_report_options *options);
/* False if it can have no command to tell of. */
bool command_report_follows(const struct command_report *self);
/* For reporters that are added later: the command whose verdict it has told, or NULL. */
const struct command_result *command_report_told(const struct command_report *self);

/* NULL if the trace can have no command, or the options select a part of it. */
struct command *whole_command_follow(const struct run *run, struct attribution *attribution);
/* At the end of a period. NULL if it has no command's path. COMMAND may be NULL. */
const struct command_result *whole_command_finish(const struct run *run, struct command *command);
