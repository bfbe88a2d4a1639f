#pragma once

#include "record/bpf/wanted.h"
#include "record/system/targets.h"

/* Marks the targets' present processes. */
static inline void wanted_except_targets(struct wanted *wanted, const struct targets *targets)
{
	id_list pids = targets_list_processes(targets);

	ids_to_kernel(targets->ids, &pids);
	for (size_t i = 0; i < pids.count; i++)
		wanted_except(wanted, (uint32_t)pids.at[i]);
	free(pids.at);
}
