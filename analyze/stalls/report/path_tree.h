/* A critical path in a few lines: like segments are added up, and the longest come first. */
#pragma once

#include "analyze/stalls/select/stall.h"

struct branch {
	int depth;
	int64_t duration_ns;
	char *text;
};

typedef VECTOR(struct branch) branch_list;

/*
 * Branches under LEAST_PERCENT of the stall are left out, and more to get down to MOST lines, but
 * never those that lead to the cause.
 */
branch_list path_tree_of(const struct stall_group *group, size_t most, int least_percent);
void path_tree_free(branch_list *tree);
