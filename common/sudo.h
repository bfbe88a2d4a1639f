/* What root makes under sudo belongs to the user who called sudo. */
#pragma once

#include <sys/types.h>

#include "common/base.h"

/* Sets both only if this process is root by way of sudo. */
bool sudo_caller(uid_t *user, gid_t *group);
