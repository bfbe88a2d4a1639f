/* What `watch` counts for the recorder's metrics. common/trigger.h describes what it writes. */
#pragma once

#include "analyze/replay/run.h"

/* The run frees what this makes. */
void watch_counts_start(struct run *run);
