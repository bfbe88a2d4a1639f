/* Gathers the work that the options select, and holds each piece until its past is complete. */
#pragma once

#include "analyze/stalls/work/series.h"

#define FINDER_QUEUE_SIZE 1024

struct stall_selection {
	const char *span;      /* a glob; explain these spans instead */
	struct time_option at; /* only what covers this time */
};

typedef void period_listener(void *context, bool is_last);

struct finder {
	struct run *run;
	struct walker *walker;
	const struct stall_selection *selection;
	struct series_set series;
	struct task_slot wait_stats;
	struct task_slot served; /* has the series of the thread's latest answer */

	int64_t at_ns;    /* see finder_at_ns() */
	int64_t asked_ns; /* from this length the user wants everything; else INT64_MAX */
	int64_t shortest_ns, shortest_real_time_ns; /* of waits; the second is never the longer */
	bool is_given;     /* the user has said what to explain, so nothing is too usual for it */
	bool saw_selected; /* a thread that the filters select has waited at all */
	bool saw_listener; /* a target listens for connections */
	int64_t spans;     /* in this period */

	LISTENERS(period_listener) period_listeners; /* they offer what has not ended */
	work_listener *examine;
	void *context;
	int64_t due_ns; /* of the first */
	size_t first, count;
	struct work waiting[FINDER_QUEUE_SIZE];
};

/* FINDER starts as zeros. */
void finder_start(struct finder *finder, struct run *run, struct walker *walker,
		  const struct stall_selection *selection, work_listener *examine, void *context);
/* Hands on all that the period has. */
void finder_end_period(struct finder *finder);
void finder_begin_period(struct finder *finder);
void finder_mark(const struct finder *finder, struct string_table *strings);
void finder_free(struct finder *finder);

/* The time of --at, once the trace has begun. */
int64_t finder_at_ns(struct finder *finder);
/* True if it is selected. It is then completed with what TASK says. */
bool finder_admits(struct finder *finder, struct task *task, int cpu, struct work *work);
void finder_push(struct finder *finder, const struct work *work);
/* Both of those. */
bool finder_offer(struct finder *finder, struct task *task, int cpu, struct work *work);

static inline const struct series **finder_served(const struct finder *finder,
						  const struct task *task)
{
	return task_slot(task, finder->served);
}
