/* The worst groups of like stalls so far. */
#pragma once

#include "analyze/stalls/stall.h"

#define MAX_GROUPS 128

/* Starts as { 0 }. */
struct ranking {
	struct stall groups[MAX_GROUPS];
	size_t count;
};

/*
 * Counts STALL in its group: stalls are alike if the names of victim and culprit and the cause are.
 * Returns the group if STALL is its new worst, and has been copied there with PARTS.
 */
struct stall *ranking_add(struct ranking *ranking, const struct stall *stall,
			  const part_list *parts);
void ranking_remove(struct ranking *ranking, size_t index);
/* The targets' stalls first, then by score. */
void ranking_sort(struct ranking *ranking);
void ranking_clear(struct ranking *ranking);
