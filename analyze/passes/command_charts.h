/* What a command's page is drawn from: the tables process_tree, path and path_stacks. */
#pragma once

#include "analyze/stalls/report/command_report.h"

/* Does nothing unless the output draws. The run reports and frees everything. */
void command_charts_start(struct run *run, const struct command_report *verdict);
