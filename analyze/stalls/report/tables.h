/* The tables of `explain` and `summary`. */
#pragma once

#include "analyze/stalls/report/path_tree.h"
#include "analyze/stalls/report/wording.h"
#include "analyze/stalls/select/stalls.h"

struct stall_tables {
	const struct trace *trace;
	struct table *stalls, *segments, *stacks, *causes;
	struct table *code, *tree, *timeline, *titles,
		*occurrences; /* NULL unless the output draws */
};

struct stall_tables stall_tables_declare(struct report *report);
void stall_tables_add_group(const struct stall_tables *tables, const struct stall_group *group,
			    int64_t rank, struct wording *wording, struct code_lines *code,
			    const branch_list *tree);
void stall_tables_add_totals(const struct stall_tables *tables, const struct stalls *stalls);
