/* Root in a container lacks most capabilities, and tracefs. */
#pragma once

#include "common/base.h"

/*
 * A sentence on what root lacks here, and on the flags that grant it, for the caller to free. NULL
 * if it lacks nothing.
 */
char *missing_privileges(bool has_tracefs);
