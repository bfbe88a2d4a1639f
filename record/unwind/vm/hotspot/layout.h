/* Where HotSpot keeps things, from the tables that it publishes for debuggers. */
#pragma once

#include "record/unwind/vm/exports.h"
#include "record/unwind/vm/process.h"

struct hotspot_layout {
	uint64_t call_stub_return;
	struct witness interpreter;
};

bool hotspot_understand(struct vm_process *process, const struct exports *exports, uint64_t bias);

static inline const struct hotspot_layout *hotspot_layout(const struct vm_process *process)
{
	return process->layout;
}
