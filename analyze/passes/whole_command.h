/* A recorded command, for what draws or compares it. */
#pragma once

#include "analyze/replay/run.h"
#include "analyze/stalls/command/command.h"

/* NULL if the trace can have none, or the options select a part of it. The run frees it. */
struct command *whole_command_follow(struct run *run);
/* At the end of a period. NULL if there was none, or it served requests. COMMAND may be NULL. */
const struct command_result *whole_command_finish(const struct run *run, struct command *command);
