/* The clocks of CPU time. */
#pragma once

#include <time.h>

#include "common/base.h"

/* -1 if it cannot be read. */
static inline int64_t time_by(clockid_t clock)
{
	struct timespec time;

	return clock_gettime(clock, &time) < 0 ? -1 : time.tv_sec * NS_PER_S + time.tv_nsec;
}
