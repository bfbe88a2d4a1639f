/* The worst groups of like stalls so far, and their order. */
#pragma once

#include "analyze/stalls/select/stall.h"

#define MAX_GROUPS 128 /* in a report */
/* Before the rule, of certain stalls. Inferred ones have as many, so that they displace none. */
#define MOST_IN_POOL (2 * MAX_GROUPS)

struct cause_total {
	int64_t count, total_ns;
};

/* Starts as { 0 }, with `totals` allocated. */
struct groups {
	VECTOR(struct stall_group *) all;
	struct cause_total
		*totals; /* by the cause's row; of those that were dropped for room too */
};

/* Whether a gate would miss PART, if WHOLE stood for it. */
static inline bool hides_from_gate(const struct stall_group *whole, const struct stall_group *part,
				   int64_t asked_ns)
{
	return group_length(part) >= asked_ns && group_length(whole) < asked_ns;
}

/* How much it matters. */
double stall_score(const struct stall *stall);
/* The same cause, and culprits of one name or of no consequence. */
bool verdicts_are_alike(const struct verdict *a, const struct verdict *b);

/*
 * Counts STALL as COUNT that took TOTAL_NS, in its group; NULL if there is no room for that.
 * *IS_WORST says that it has been copied there, with PATH.
 */
struct stall_group *groups_add(struct groups *groups, const struct stall *stall,
			       const segment_list *path, int64_t count, int64_t total_ns,
			       bool *is_worst);
/* The last takes its place. */
void groups_remove(struct groups *groups, size_t index);
/* Makes one group of those that differ only in their level. ASKED_NS is the finder's. */
void groups_join_levels(struct groups *groups, int64_t asked_ns);
/* Those that involve the targets first, then by score. It cuts them to MAX_GROUPS. */
void groups_rank(struct groups *groups);
void groups_mark(const struct groups *groups, struct string_table *strings);
void groups_clear(struct groups *groups);
