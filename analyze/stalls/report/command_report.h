/* A command's verdict: its rows of the table `breakdown`, and one screen of text. */
#pragma once

#include "analyze/replay/run.h"
#include "analyze/stalls/account/attribution.h"

struct command_report;

/* The run frees it. */
struct command_report *command_report_start(struct run *run, struct attribution *attribution);
/*
 * For the end of each period. It adds the rows if this is the whole of a command's recording, and
 * the text too unless the command served requests. True if it has added text.
 */
bool command_report_lead(void *command_report, struct table *breakdown);
