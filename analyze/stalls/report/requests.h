/* Where the time of the targets' slow requests went, and that of their usual ones. */
#pragma once

#include "analyze/stalls/select/stalls.h"

/* Fills TABLE, and with IN_TEXT says the same in lines. INFO may be NULL. */
void report_request_sums(struct report *report, struct table *table, struct debug_info *info,
			 const struct series_set *set, bool in_text);
