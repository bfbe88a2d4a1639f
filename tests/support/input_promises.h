/* For fuzzers: whatever an input is given, its events must keep the promises that the model relies
 * on. */
#pragma once

#include "common/base.h"

/* Reads DATA as a trace of any format. Some also go through the summary, which is slow. */
void check_input_promises(const uint8_t *data, size_t size);
