/* The worst groups of like stalls so far. */
#pragma once

#include "analyze/stalls/stall.h"

/* Of certain stalls. Doubtful ones have as many again, so that they displace none of those. */
#define MAX_GROUPS 128

/* Starts as { 0 }. */
struct ranking {
	bool keeps_times; /* of the stalls in a group, for drawing */
	struct stall_group groups[2 * MAX_GROUPS];
	size_t count;
};

/* How much a wait of a thread with PRIO matters. VERDICT is NULL while there is none. */
double ranking_score(const struct candidate *wait, int prio, const struct verdict *verdict);

/*
 * Counts STALL in its group: stalls are alike if the names of victim and culprit and the cause are.
 * Returns the group if STALL is its new worst, and has been copied there with PATH.
 */
struct stall_group *ranking_add(struct ranking *ranking, const struct stall *stall,
				const segment_list *path);
void ranking_remove(struct ranking *ranking, size_t index);
/* The same cause, and culprits of one name or of no consequence. */
bool verdicts_are_alike(const struct verdict *a, const struct verdict *b);
/* Those that involve the targets first, then by score. */
void ranking_sort(struct ranking *ranking);
void ranking_mark(const struct ranking *ranking, struct string_table *strings);
void ranking_clear(struct ranking *ranking);
