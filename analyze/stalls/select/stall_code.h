/* The user stacks that bear on a stall. They are kept as it ends, and named in the report. */
#pragma once

#include "analyze/stalls/select/stall.h"

/* For STALL, which has just joined GROUP. The walker has its path, and a code log. */
void stall_code_capture(struct stall_group *group, const struct stall *stall, bool is_worst,
			const struct walker *walker);
void stall_code_merge(struct stall_group *into, const struct stall_group *from);
void stall_code_free(struct stall_code *code);
