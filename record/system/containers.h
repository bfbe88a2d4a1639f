/* The containers that run now, from their cgroups. Any thread may ask. */
#pragma once

#include <pthread.h>

#include "common/container.h"
#include "common/map.h"
#include "record/system/cgroups.h"

/* It keeps the names that it has found. */
struct containers {
	const struct cgroup_hierarchy *hierarchy;
	const char *host_root; /* where else the engines' files are; or NULL */
	pthread_mutex_t lock;
	struct map names;
	int64_t retry_ns;
};

struct running_container {
	struct container container;
	id_list pids; /* not empty */
};

typedef VECTOR(struct running_container) running_list;

struct containers *containers_new(const struct cgroup_hierarchy *hierarchy, const char *host_root);
void containers_free(struct containers *containers);

/* False if that cgroup, which may be NULL, is in no container. */
bool containers_find(struct containers *containers, const char *cgroup, struct container *found);
/* When a new one that was found without a name since the last call may have one; or INT64_MAX. */
int64_t containers_take_retry(struct containers *containers);
running_list containers_list(struct containers *containers);
void running_list_free(running_list *list);
