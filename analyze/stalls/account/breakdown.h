/* Where the time of any number of paths went: a sum for each cause in each program. */
#pragma once

#include "analyze/stalls/account/attribution.h"
#include "analyze/stalls/account/program_run.h"
#include "analyze/stalls/account/samples.h"
#include "analyze/stalls/account/vote.h"

/* What most of a row's steps may have in common. Each is a transient string. */
enum step_detail {
	DETAIL_RESOURCE, /* a file, an address or a lock */
	/* Only in a command: */
	DETAIL_CALL,
	DETAIL_LINEAGE, /* "make > sh > gentable" */
	DETAIL_BEHIND,  /* the program outside it that was in the way */
	STEP_DETAILS,
};

/* What is not known is 0. */
struct breakdown_step {
	const struct cause *cause;
	struct comm program;
	int32_t pid;
	int64_t duration_ns, count, beside_ns;
	const char *details[STEP_DETAILS];
	struct program_run *run;
};

struct breakdown_row {
	const struct cause *cause;
	struct comm program; /* empty in the row for all programs past the limit */
	int32_t pid;         /* TID_UNKNOWN if they differ */
	int64_t duration_ns, count;
	int64_t beside_ns;   /* what a command's other programs did meanwhile */
	int64_t inferred_ns; /* of a lock's time */
	struct samples samples;
	struct code_stack *wait; /* of the longest wait that has one; a reference, or NULL */
	int64_t wait_ns;
	struct vote details[STEP_DETAILS];
	struct vote run;     /* holds its struct program_run */
	int32_t latest_step; /* on the path that is being added */
};

/* Starts as { 0 }. */
struct breakdown {
	VECTOR(struct breakdown_row) rows;
	int64_t total_ns;
};

/* Returns its row, which is valid until the next change. */
struct breakdown_row *breakdown_add_step(struct breakdown *breakdown,
					 const struct breakdown_step *step);
/* Adds where SEGMENT waited, or else what thread TID ran meanwhile. LOG may be NULL. */
void breakdown_add_code(struct breakdown_row *row, const struct code_log *log,
			const struct segment *segment, int32_t tid);
/* Adds the path of the attribution's walker, for COUNT pieces that took TOTAL_NS. */
void breakdown_add_path(struct breakdown *breakdown, const struct attribution *attribution,
			int64_t count, int64_t total_ns);
/* Adds FROM, with its sums multiplied by SCALE. */
void breakdown_merge(struct breakdown *into, const struct breakdown *from, double scale);
/* Moves the samples that IS_WANTED picks, and their share of the time, which it returns. */
int64_t breakdown_move(struct breakdown_row *into, struct breakdown_row *from,
		       bool (*is_wanted)(const void *context, const struct code_stack *stack),
		       const void *context);
/* The largest first. */
void breakdown_sort(struct breakdown *breakdown);
/* How much sooner a command would end without ROW. */
int64_t breakdown_saving_ns(const struct breakdown *breakdown, const struct breakdown_row *row);
void breakdown_mark(const struct breakdown *breakdown, struct string_table *strings);
void breakdown_clear(struct breakdown *breakdown);

/* NULL unless one had a good part of the row. */
static inline const char *breakdown_detail(const struct breakdown_row *row, enum step_detail detail)
{
	return vote_winner(&row->details[detail], row->duration_ns);
}

static inline const char *breakdown_resource(const struct breakdown_row *row)
{
	return breakdown_detail(row, DETAIL_RESOURCE);
}
