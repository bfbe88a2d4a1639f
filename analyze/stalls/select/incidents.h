/* One incident slows several kinds of work, for several apparent causes. It gets one row. */
#pragma once

#include "analyze/stalls/select/groups.h"

void keep_one_for_each_incident(struct groups *groups, int64_t asked_ns);
