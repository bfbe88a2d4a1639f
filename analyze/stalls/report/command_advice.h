/* What would shorten a command, and by how much. */
#pragma once

#include "analyze/stalls/report/command_row.h"

/* ROW is the command's largest. */
void advise_on_row(const struct command_row *row, struct bytes *out);
void describe_saving(const struct command_row *row, struct bytes *out);
/* For a command whose threads wait in a circle. */
const char *advice_on_deadlock(const struct command_result *command);
