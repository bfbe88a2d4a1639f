/* The threads and CPUs that a report's filters or a trigger's conditions choose. */
#pragma once

#include "common/container.h"
#include "common/cpuset.h"
#include "common/prio.h"

/* Starts as { 0 }, which chooses all. Each part that is given must hold. */
struct selector {
	id_list tids, pids;
	id_list trees; /* processes, with their descendants */
	char *cgroup;  /* with those below it; or NULL */
	struct container_choice container;
	text_list comms; /* see pattern.h */
	struct cpuset cpus;
	bool real_time;
	struct prio_set prios;
};

static inline bool selector_has_prio(const struct selector *selector)
{
	return selector->real_time || selector->prios.is_given;
}

static inline bool selector_takes_prio(const struct selector *selector, int prio)
{
	return (!selector->real_time || prio_is_real_time(prio)) &&
	       prio_set_has(&selector->prios, prio);
}

/* It goes by what a process belongs to, which may change. */
static inline bool selector_has_lineage(const struct selector *selector)
{
	return selector->trees.count || selector->cgroup ||
	       container_choice_is_given(&selector->container);
}

/* It names threads, by their id, process, name, cgroup or container. */
static inline bool selector_has_identity(const struct selector *selector)
{
	return selector->tids.count || selector->pids.count || selector->comms.count ||
	       selector_has_lineage(selector);
}

static inline void selector_free(struct selector *selector)
{
	free(selector->tids.at);
	free(selector->pids.at);
	free(selector->comms.at);
	free(selector->trees.at);
	free(selector->cgroup);
}
