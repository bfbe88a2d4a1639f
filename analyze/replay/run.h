/* One run of a pass over a trace: everything that the pass works with. */
#pragma once

#include "analyze/model/pairing.h"
#include "analyze/replay/filter.h"
#include "analyze/report/report.h"

enum view {
	VIEW_STATS,
	VIEW_TOP,
	VIEW_LOG,
	VIEW_HIST,
};

/* The options that mean the same in every report. */
struct run_options {
	struct report_options report;
	struct filter_options filter;
	enum view view;
	int64_t step_ns; /* of a histogram; 0 if its rows double */
	int64_t interval_ns;
	double cycles_per_us; /* 0 if not given */
	bool follow;
	const char *output_path;
	text_list debug_dirs;
};

/* Something that fills tables at the end of each period. */
struct reporter {
	void *self;
	/* Each may be NULL. */
	void (*report)(void *self);
	/* Forgets the period's counts, once every reporter has reported. */
	void (*reset)(void *self);
	/* Called after the model was freed. */
	void (*free)(void *self);
};

struct run {
	const struct run_options *options;
	struct trace *trace;
	struct model *model;   /* shared with any other passes of the replay, like the trace */
	struct report *report; /* has the bounds of the period */
	struct filter filter;
	FILE *file;            /* for a pass that declares no tables and writes something else */
	kind_set needed_kinds; /* a gate fails if a light recording has shed any of them */
	bool is_optional;      /* it is one of many, so a trace with nothing for it is no error */
	bool is_last;          /* the period being reported is the last */
	bool failed;           /* set by a pass that has reported an error; ends the replay */
	VECTOR(struct reporter) reporters;
	struct table *histogram; /* shared by all its grouped statistics */
};

/* Reporters are called in the order in which they were added, and freed in reverse. */
static inline void run_add_reporter(struct run *run, struct reporter reporter)
{
	*vector_push(&run->reporters) = reporter;
}

/* True if the filters select it and it is sound. A damaged one is counted as discarded. */
static inline bool run_accepts(struct run *run, const struct interval *interval)
{
	const struct filter *filter = &run->filter;

	if (likely(!interval->damaged))
		return filter_selects(filter, interval->task, interval->cpu, interval->start_ns,
				      interval->end_ns);
	/* Its true bounds are unknown, so it counts wherever it touches the window. */
	if (interval->end_ns >= filter->begin_ns && filter_task(filter, interval->task))
		report_discard(run->report, 1);
	return false;
}

/* False if a light recording's watch missed some in this period. */
static inline bool run_has_all_requests(const struct run *run)
{
	return run->model->windows.counted_since_ns <= run->report->period_start_ns;
}

/* Puts the period's counts, from pairing_since(), into the report's `quality`. */
void run_report_pairing(struct run *run, struct pairing pairing);

/* For a light recording, if LEAST_NS is above 0: says that it has WHAT only from that length. */
void run_report_slow_only(struct run *run, const char *what, int64_t least_ns, const char *profile);

/* For an output that has no room to say so. */
void log_discards(int64_t count, const char *noun);

/* task_cells() fills these columns, and returns the cell after them. TASK may be NULL. */
#define TASK_COLUMNS                                                                               \
	{ "tid", COLUMN_ID, SHOW_ALWAYS }, { "pid", COLUMN_ID, SHOW_IF_WIDE },                     \
	{                                                                                          \
		"comm", COLUMN_TEXT, SHOW_ALWAYS                                                   \
	}
struct cell *task_cells(const struct task *task, struct cell *cells);

/* For the replay: has the reporters fill the tables, writes them out, and resets the reporters. */
void run_end_period(struct run *run);
/* Likewise, after the model was freed. */
void run_free(struct run *run);
