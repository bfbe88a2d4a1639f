/* Which functions an optimizing compiler of V8 has inlined at an instruction. */
#pragma once

#include "common/base.h"
#include "record/unwind/vm/plan.h"

#define V8_DEEPEST_INLINING 32

/*
 * Their SharedFunctionInfos, the innermost first. OUTER is that of the function that was compiled.
 * Returns how many, or 0 if that is not known.
 */
size_t v8_inlined_at(struct vm_plan *plan, uint64_t pc, uint64_t outer,
		     uint64_t shared[V8_DEEPEST_INLINING]);
