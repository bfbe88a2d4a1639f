/* A trace's times by the local clock, as logs have them. The trace must have a wall clock. */
#pragma once

#include "analyze/trace/trace.h"
#include "common/units.h"

/* "07:59:00.250", with DECIMALS from 1 to 9. It rounds up, so a stall's start lies within it. */
struct short_text format_time_of_day(const struct trace *trace, int64_t time_ns, int decimals);
/* "7:59", "07:59:00" or "07:59:00.250", as the time that the clock shows. */
bool parse_time_of_day(const char *text, int64_t *clock_ns);
/* When the clock first showed that, from an hour before the trace's start on. */
int64_t time_of_day_in(const struct trace *trace, int64_t clock_ns);
