/* The verdict on a stall whose goroutines were seen to wait. They have code, but no threads. */
#pragma once

#include "analyze/stalls/report/code_lines.h"

/* CODE has the lines of GROUP, whose `goroutines` is not 0. */
void describe_goroutines(const struct stall_group *group, struct code_lines *code,
			 struct explanation *out);
