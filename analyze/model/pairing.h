/* Matching a beginning with its end: interrupts, system calls, requests and spans all do it so. */
#pragma once

#include "analyze/model/model.h"

static inline void pairing_begin(struct pairing *pairing, struct open_interval *begun,
				 int64_t time_ns)
{
	pairing->without_end += begun->open;
	*begun = (struct open_interval){ time_ns, true };
}

/*
 * True if BEGUN and TIME_NS make a pair. GAP_END_NS is the latest end of a gap that could
 * have hidden events between them: the model's for a thread, which may migrate, or else the CPU's.
 */
static inline bool pairing_end(struct pairing *pairing, struct open_interval *begun,
			       int64_t time_ns, int64_t gap_end_ns)
{
	if (!begun->open) {
		pairing->without_begin++;
		return false;
	}
	begun->open = false;
	if (begun->start_ns < gap_end_ns || time_ns < begun->start_ns) {
		pairing->across_gap++;
		return false;
	}
	return true;
}

/* What TOTAL has gained since the last call with SEEN. Each reader of a tracker keeps its own. */
static inline struct pairing pairing_since(const struct pairing *total, struct pairing *seen)
{
	struct pairing gain = {
		total->without_begin - seen->without_begin,
		total->without_end - seen->without_end,
		total->across_gap - seen->across_gap,
	};

	*seen = *total;
	return gain;
}

/* For what TASK does (NULL: any thread). An unrecorded CPU that it may use is a gap without end,
 * and so is detail while it is shed. */
static inline int64_t model_gap_end(const struct model *model, const struct task *task,
				    enum gap_scope scope)
{
	if (model->trace->has_unrecorded_cpus && !(task && task->confined))
		return INT64_MAX;
	return MAX(model->gap_end_ns[scope], model->shed_end_ns[scope]);
}

/* Whether no gap can have hidden a change in the present state of TASK, which began at SINCE_NS. */
static inline bool model_knows_since(const struct model *model, const struct task *task,
				     int64_t since_ns)
{
	int64_t gap_end_ns = model_gap_end(model, task, GAP_ALL_EVENTS);

	return likely(since_ns >= gap_end_ns) || task->listed_ns >= gap_end_ns;
}
