/* What the code that takes witnesses is written with. The BPF program includes this too. */
#pragma once

#include "common/golden_ratio.h"
#include "record/unwind/vm/description.h"
#include "record/unwind/vm/plan.h"

/* It is never 0. */
TARGET_INLINE __u64 vm_hash(__u64 hash, __u64 value)
{
	hash = (hash ^ value) * GOLDEN_RATIO_64;
	return (hash ^ hash >> 29) | 1ULL << 63;
}
