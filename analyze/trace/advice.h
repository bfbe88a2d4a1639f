/* How to record more, in words that fit the machine that a trace is from. */
#pragma once

#include "analyze/trace/trace.h"
#include "common/bytes.h"

/* A command that records PROFILES, which are lrec's and have commas between them. Free it. */
char *advice_on_recording(const struct trace *trace, const char *profiles);
/* Gives each "lrec analyze REPORT" in TEXT the trace's path, so that it works when pasted. */
void advice_name_trace(const struct trace *trace, struct bytes *text);
