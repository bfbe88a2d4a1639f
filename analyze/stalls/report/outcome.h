/* The first lines of a report: stalled, clear or unknown, and how the targets' requests fared. */
#pragma once

#include "analyze/stalls/report/checked.h"
#include "analyze/stalls/select/stalls.h"

/* Sets the report's outcome and floor, and tells its gates. With IN_TEXT it also says so. */
void report_outcome(struct run *run, const struct stalls *stalls, bool in_text);
