/* What a thread's user stack says about the futex that it waits on. */
#pragma once

#include "analyze/model/syscalls/futex_args.h"

/* BY_ARGUMENTS stands, unless a function on STACK, which may be NULL, knows better. */
enum futex_use futex_use_by_callers(const struct code_stack *stack, enum futex_use by_arguments);
/* A Lock, rather than a Condition or what is built on one. A SimpleQueue looks the same. */
bool takes_python_lock(const struct code_stack *stack);
