/* The statistics and --hist views: latencies counted in groups, with one row for each. */
#pragma once

#include "analyze/replay/run.h"
#include "analyze/report/stats.h"
#include "analyze/views/groups.h"

struct group {
	struct group_key key;
	struct stats stats;
	bool is_shown;    /* even if it has counted nothing */
	bool hides_times; /* they would be false, so only its count is given */
};

/* The spec's `extra_size` bytes, for the pass to use. They are zeroed for each period. */
static inline void *group_extra(const struct group *group)
{
	return (void *)(group + 1);
}

enum histogram_style {
	HISTOGRAM_MERGED, /* one for all groups */
	HISTOGRAM_PER_GROUP,
	HISTOGRAM_NONE,
};

struct grouped_stats_spec {
	/* `columns` are those before the statistics. The default order is by max. */
	struct table_spec table;
	const struct column *columns_after; /* may be NULL */
	/* Fills the cells of `columns`, then straight after them those of `columns_after`. */
	void (*describe)(void *context, const struct group *group, struct cell *cells);
	void *context;
	bool by_thread; /* each group is one thread */
	size_t extra_size;
	enum histogram_style histogram;
	bool show_empty_groups;
	/* Nests each group under the parent's group with the same task. */
	struct grouped_stats *parent;
};

struct grouped_stats;

/* The run reports and frees it. In the --top and --log views it only counts. */
struct grouped_stats *grouped_stats_new(struct run *run, const struct grouped_stats_spec *spec);

/* Finds or makes the group. Add to it with stats_add(). */
struct group *grouped_stats_group(struct grouped_stats *self, struct group_key key);
/* The same, if they are `by_thread`. */
struct group *grouped_stats_task_group(struct grouped_stats *self, struct task *task);
