/* A command's verdict: its rows of the table `breakdown`, and one screen of text. */
#pragma once

#include "analyze/replay/run.h"
#include "analyze/stalls/report/report.h"

struct command_report;

/*
 * As stall_report_start(), with this in the lead. If the period is the whole of a command's
 * recording, it adds the rows, and has the text to itself unless the command served requests.
 */
const struct command_report *command_report_start(struct run *run,
						  struct stall_report_options *options);
/* For reporters that are added later: whether it has told the verdict. */
bool command_report_has_led(const struct command_report *self);
