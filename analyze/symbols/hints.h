/* What would give a name or a line to a place that has none. */
#pragma once

#include "analyze/symbols/places.h"

/* Interned, or NULL if nothing is missing from the innermost places that a person would read. */
const char *hint_for(struct debug_info *info, const place_list *places);
/* The same, but only for code that a run-time system makes or interprets. */
const char *jit_hint(const place_list *places);
