/* What the main thread does from time to time during a recording. */
#pragma once

#include "record/affinity.h"
#include "record/recording.h"
#include "record/stats_table.h"

#define NEVER INT64_MAX

struct chores {
	const struct writer_context *context;
	struct stats_table *table;
	struct affinity_watch affinities;
	int64_t stats_ns, affinities_ns; /* when each is due */
};

void chores_init(struct chores *chores, const struct recording *recording, bool print_stats,
		 bool watch_affinities);
/* Does those that are due, and returns when the next will be. */
int64_t chores_run(struct chores *chores);
void chores_destroy(struct chores *chores);
