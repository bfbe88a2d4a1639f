/*
 * The critical path from a command's start to one thread's present, summed. Threads share the older
 * parts of their trails, so the nodes form a tree. A node that only one child needs is folded into
 * that child, which leaves at most two nodes for each thread.
 */
#pragma once

#include "analyze/stalls/account/breakdown.h"

/* A time in which the path was in one process. */
struct path_span {
	int64_t start_ns, end_ns;
	int32_t pid;
};

struct path_sum {
	struct breakdown breakdown;
	VECTOR(struct path_span) spans; /* in time order; of very many, short ones are joined */
};

struct trail;

/* Points *HOLDER at TRAIL. Either may be NULL, which is an empty trail. */
void trail_hold(struct trail **holder, struct trail *trail);
/* Appends SPAN for this holder alone. Returns the breakdown to add the span's steps to. */
struct breakdown *trail_extend(struct trail **holder, struct path_span span);
/* Adds all of TRAIL to SUM. */
void trail_sum(const struct trail *trail, struct path_sum *sum);
void trail_mark(const struct trail *trail, struct string_table *strings);

void path_sum_clear(struct path_sum *sum);
