/* Reports the stalls of each period: as tables, as text, and with what the trace could not show. */
#pragma once

#include "analyze/stalls/work/finder.h"

struct stall_report_options {
	struct stall_selection selection;
	const char *architecture; /* from --arch; may be NULL */
	size_t told;              /* how many stalls the text tells, unless --limit says */
	size_t branches;          /* the most lines in one stall's tree */
	bool with_breakdown, only_breakdown;
	/* Is called first in each period. If it returns true, this adds no text. May be NULL. */
	bool (*lead)(void *context, struct table *breakdown);
	void *lead_context;
};

/* The run frees what this makes. OPTIONS must outlive it. Others may walk with the result. */
struct attribution *stall_report_start(struct run *run, const struct stall_report_options *options);
