/* The table `breakdown`, and its rows in words. */
#pragma once

#include "analyze/report/report.h"
#include "analyze/stalls/account/breakdown.h"

/* Text leaves out rows under this part of the time. */
#define SMALLEST_TOLD_DIVISOR 20

struct table *breakdown_table_declare(struct report *report);
/* BREAKDOWN is sorted. WORK is "slow", "usual" or "command". INFO may be NULL. */
void breakdown_table_add(struct table *table, struct debug_info *info, const char *work,
			 const struct breakdown *breakdown);
/* A line for each row that matters, with its time for one of PIECES pieces of work. */
void breakdown_tell(struct report *report, struct debug_info *info,
		    const struct breakdown *breakdown, int64_t pieces);
/* "  1.30 s  81%  TEXT", which is how verdict.js knows such a line. */
void tell_share(struct report *report, int64_t part_ns, int64_t total_ns, int64_t pieces,
		const char *text);
