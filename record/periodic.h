/* What the main thread does from time to time during a recording. */
#pragma once

#include "record/ftrace/source.h"
#include "record/source/source_set.h"
#include "record/status/stats_table.h"
#include "record/system/allowed_cpus.h"
#include "record/system/container_watch.h"
#include "record/system/cpu_facts.h"
#include "record/system/exec_watch.h"
#include "record/system/state_dump.h"
#include "record/write/recording.h"

#define NEVER INT64_MAX

struct periodic {
	const struct writer_context *context;
	const struct state_dump *state_dump;
	struct cleanup_process *guardian;
	struct source_set *sources;
	struct stats_table *table;
	struct affinity_scanner affinities;
	struct steal_scanner steal;
	struct exec_watch execs;
	struct container_watch containers;
	int64_t members_rested_ns; /* a new member has them scanned early, but not before this */
	int64_t stats_ns, affinities_ns, owners_ns, queues_ns, members_ns, containers_ns,
		steal_ns; /* when each is due */
};

void periodic_init(struct periodic *periodic, const struct recording *recording, bool print_stats,
		   const struct state_dump *state_dump, struct source_set *sources);
/* Does those that are due, and returns when the next will be. */
int64_t periodic_run(struct periodic *periodic);
/* It is readable if periodic_run() should be called sooner than it said. May be -1. */
int periodic_wake_fd(const struct periodic *periodic);
/* While tracing is still on. */
void periodic_finish(struct periodic *periodic);
