/* Filters select finished intervals. The model always sees every event. */
#pragma once

#include "analyze/model/model.h"
#include "common/selector.h"

struct time_option {
	int64_t ns;
	bool given, from_start, is_time_of_day;
};

struct filter_options {
	struct time_option begin, end;
	struct selector selector;
	int64_t min_ns, max_ns;
};

struct filter {
	const struct filter_options *options;
	int64_t begin_ns, end_ns; /* known once the trace's start is */
	int64_t min_ns, max_ns;
	bool by_identity, by_cpu;
	bool by_thread_or_cpu;
	uint8_t known_bit, selected_bit; /* its own in each task's `filter_cache`, or 0 */
};

/* Reads "453.07", "+2s" or "07:59:00.250" into a struct time_option. */
opt_setter opt_time;
/* FALLBACK_NS if the option was not given. */
int64_t time_option_resolve(const struct time_option *option, const struct trace *trace,
			    int64_t fallback_ns);
/* Reports an error if the trace cannot place it. */
bool time_option_check(const struct time_option *option, const struct trace *trace);

/* For a thread that may be gone, whose id is negative if it is unknown. CPU may be -1. */
bool selector_matches(const struct selector *selector, const struct model *model,
		      const struct thread_snapshot *thread, int cpu);

/* INDEX tells apart the filters on one model. */
void filter_init(struct filter *filter, const struct filter_options *options, struct model *model,
		 size_t index);

/* By id, process, present name and priority. A NULL task passes only if none is asked for. */
bool filter_task(const struct filter *filter, struct task *task);

/* CPU may be -1, which passes only if none is asked for. */
static inline bool filter_cpu(const struct filter *filter, int cpu)
{
	return !filter->by_cpu || cpuset_has(&filter->options->selector.cpus, cpu);
}

static inline bool filter_where(const struct filter *filter, struct task *task, int cpu)
{
	return likely(!filter->by_thread_or_cpu) ||
	       (filter_cpu(filter, cpu) && filter_task(filter, task));
}

/* An interval is in the window if all of it is. */
static inline bool filter_when(const struct filter *filter, int64_t start_ns, int64_t end_ns)
{
	return start_ns >= filter->begin_ns && end_ns <= filter->end_ns;
}

static inline bool filter_duration(const struct filter *filter, int64_t duration_ns)
{
	return duration_ns >= filter->min_ns && duration_ns <= filter->max_ns;
}

static inline bool filter_selects(const struct filter *filter, struct task *task, int cpu,
				  int64_t start_ns, int64_t end_ns)
{
	return filter_when(filter, start_ns, end_ns) &&
	       filter_duration(filter, end_ns - start_ns) && filter_where(filter, task, cpu);
}
