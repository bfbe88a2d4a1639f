/* The table `breakdown`, and its rows in words. */
#pragma once

#include "analyze/report/report.h"
#include "analyze/stalls/account/breakdown.h"

struct table *breakdown_table_declare(struct report *report);
/* BREAKDOWN is sorted. WORK is "slow", "usual" or "command". INFO may be NULL. */
void breakdown_table_add(struct table *table, struct debug_info *info, const char *work,
			 const struct breakdown *breakdown);
/* A line for each row that matters, with its time for one of PIECES pieces of work. */
void breakdown_tell(struct report *report, struct debug_info *info,
		    const struct breakdown *breakdown, int64_t pieces);
