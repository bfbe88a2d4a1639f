/* Accounts for each piece of work as it ends, and at the end of a period picks out the stalls. */
#pragma once

#include "analyze/stalls/select/rule.h"

/* What a period had. */
struct stalls {
	struct groups groups;
	struct finder finder;
	struct attribution *attribution;
	struct thread_snapshot target; /* the first; its id is unknown if it is no process */
	int64_t estimated;             /* stalls that were not followed, as others stood for them */
};

/* The run frees it. It is complete for the reporters that are added afterwards. */
const struct stalls *stalls_find(struct run *run, const struct stall_selection *selection);
