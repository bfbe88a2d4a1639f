/* A fault of some kernels that nothing but their version shows. */
#pragma once

#include <stdbool.h>

/* Whether the stacks of an instance's trigger would go to the top-level buffer, which is not
 * lrec's. */
bool misplaces_stacks(const char *release);
