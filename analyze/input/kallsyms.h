/* The kernel's symbols, in the form of /proc/kallsyms. */
#pragma once

#include "analyze/trace/trace.h"

/* TEXT is changed, and must outlive the trace's use. SHIFT is added to each address. */
void kallsyms_add(struct trace *trace, char *text, uint64_t shift);
