/* What Node, the JVM, .NET and Python write in their perf maps, and the unwinder for them. */
#pragma once

#include "analyze/symbols/debug_info.h"

/*
 * NAME is a line's. The place is `is_own` unless it is the run-time system's or its library's.
 * HAS_STUBS says that a plain name is the run-time system's.
 */
struct place jit_place(struct trace *trace, const char *name, bool has_stubs);
