/* The tables that the summary's charts are drawn from. Their size does not follow the trace's. */
#pragma once

#include "analyze/replay/run.h"

/* Adds heat maps, and the tables off_cpu and long_waits. The run reports and frees everything. */
void charts_start(struct run *run);
