/* What the threads and CPUs of a stall did around it, for drawing. */
#pragma once

#include "analyze/stalls/select/stall.h"

/* For the group's worst stall, while the history still has it. */
void timeline_capture(struct stall_group *group, const struct walker *walker);
