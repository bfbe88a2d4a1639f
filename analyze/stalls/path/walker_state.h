/* What a path is made from, and the path that is being made. */
#pragma once

#include "analyze/model/code/code_log.h"
#include "analyze/stalls/history/cpu_log.h"
#include "analyze/stalls/history/frequency_log.h"
#include "analyze/stalls/history/history.h"
#include "analyze/stalls/history/progress.h"
#include "analyze/stalls/history/span_log.h"
#include "analyze/stalls/history/tracks.h"
#include "analyze/stalls/history/work_log.h"
#include "analyze/stalls/path/segment.h"

#define MAX_SEGMENTS 512 /* before short steps are added up */

struct walker;
struct runqueue_wait;

/* Gives a slice of a wait for the CPU a type of its own, or else returns NULL. */
typedef const struct segment_type *runqueue_rule(void *context, const struct walker *walker,
						 const struct runqueue_wait *wait,
						 const struct cpu_slice *slice);

struct walker {
	struct model *model;
	struct reasons *reasons;
	struct code_log *code_log; /* may be NULL */
	struct ring_pool pool;
	struct history *history;
	struct cpu_log *cpu_log;
	struct frequency_log *frequency_log;
	struct span_log *span_log;
	struct tracks *tracks;
	struct futex_waits *futex_waits;
	struct work_log *work_log;
	struct progress *progress;
	LISTENERS(runqueue_rule) runqueue_rules;
	segment_list path;
	int64_t start_ns, end_ns; /* of the path */
	bool in_work;
	const char *queue; /* for the segments that are being added */
	bool is_served;    /* it is of a request that was served, and only then are these known: */
	uint32_t ahead;    /* of a request */
	struct progress_seen progress_seen; /* by its thread */
	struct goroutine_wait goroutine;    /* that the work is taken to be; or it has no stack */
	int64_t steps;                      /* the work done so far, for the caller to budget */
};

/* Add it before observers that walk. The model frees it. */
struct walker *walker_new(struct model *model);

/* The spans that SEGMENT's thread was inside of. A piece of work leaves out itself and what is
 * around it. */
const char *walker_spans_of(const struct walker *walker, const struct segment *segment);

/* Appends a copy of TEMPLATE. */
struct segment *walker_add(struct walker *walker, const struct segment *template,
			   const struct segment_type *type);
/* The same, but split where the tracks of the template's CPU have an episode. */
void walker_add_on_cpu(struct walker *walker, const struct segment *template,
		       const struct segment_type *type);
void walker_add_episode(struct walker *walker, const struct segment *template,
			const struct episode *episode);
