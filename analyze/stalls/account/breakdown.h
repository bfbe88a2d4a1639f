/* Where the time of any number of paths went: a sum for each cause in each program. */
#pragma once

#include "analyze/stalls/account/attribution.h"
#include "analyze/stalls/account/samples.h"

struct breakdown_row {
	const struct cause *cause;
	struct comm program; /* empty in the row for all programs past the limit */
	int32_t pid;         /* TID_UNKNOWN if they differ */
	int64_t duration_ns, count;
	struct samples samples;
	struct code_stack *wait; /* of the longest wait that has one; a reference, or NULL */
	int64_t wait_ns;
	/* By a majority vote: transient, or NULL. It had at least `resource_ns`. */
	const char *resource;
	int64_t resource_ns, resource_lead_ns;
	int32_t latest_step; /* on the path that is being added */
};

/* Starts as { 0 }. */
struct breakdown {
	VECTOR(struct breakdown_row) rows;
	int64_t total_ns;
};

/* Adds the path of the attribution's walker, WEIGHT times. */
void breakdown_add_path(struct breakdown *breakdown, const struct attribution *attribution,
			int64_t weight);
/* Adds FROM, with its sums multiplied by SCALE. */
void breakdown_merge(struct breakdown *into, const struct breakdown *from, double scale);
/* The largest first. */
void breakdown_sort(struct breakdown *breakdown);
void breakdown_mark(const struct breakdown *breakdown, struct string_table *strings);
void breakdown_clear(struct breakdown *breakdown);

/* NULL unless one file, address or lock had a good part of the row. */
static inline const char *breakdown_resource(const struct breakdown_row *row)
{
	return row->resource_ns >= row->duration_ns / 3 ? row->resource : NULL;
}
