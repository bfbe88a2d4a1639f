/* What a stall has in common with the same problem on any other host. */
#pragma once

#include "analyze/stalls/report/code_lines.h"

/* Appends "lock shop rebuild_index": the cause, the stalled program, and the function if one is
 * known. */
void fingerprint_of(const struct stall *stall, const struct code_lines *code, struct bytes *out);
