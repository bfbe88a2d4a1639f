/* What HotSpot did at a safepoint, from the stacks of the thread that runs its operations. */
#pragma once

#include "analyze/stalls/causes/cause.h"

#define SAFEPOINT_THREAD "VM Thread"

struct vm_operation {
	char name[64]; /* as in -Xlog:safepoint, or else a function; empty if it is not known */
	bool collects;
};

/* The one that SEGMENT is a part of. */
struct vm_operation vm_operation_of(const struct walker *walker, const segment_list *path,
				    const struct segment *segment);
/* A cause's `refine`. It keeps in the verdict's `detail` that of its main segment. */
void vm_operation_note(void *self, struct walker *walker, struct verdict *verdict);
struct vm_operation vm_operation_noted(const struct verdict *verdict);
