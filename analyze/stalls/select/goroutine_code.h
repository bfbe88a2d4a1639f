/* How many goroutines waited in a stall, and which other one kept them waiting. */
#pragma once

#include "analyze/stalls/select/stall.h"

/* For the walker's `goroutine`. Unless that DECIDES the verdict, only its stack is added. */
void goroutine_code_capture(struct stall_code *code, bool decides, const struct walker *walker);
