#include "record/system/containers.h"

#include "common/hash.h"
#include "record/system/container_names.h"

#define FORGET_AFTER_NS (600 * NS_PER_S)
#define NAMED_WITHIN_NS (10 * NS_PER_S)

struct known {
	struct container container;
	int64_t first_ns, used_ns;
	int64_t retry_ns; /* INT64_MAX once it has a name */
};

struct containers *containers_new(const struct cgroup_hierarchy *hierarchy, const char *host_root)
{
	struct containers *containers = xmalloc(sizeof(*containers));

	*containers = (struct containers){ hierarchy, host_root, .lock = PTHREAD_MUTEX_INITIALIZER,
					   .retry_ns = INT64_MAX };
	return containers;
}

void containers_free(struct containers *containers)
{
	if (containers)
		map_clear(&containers->names, free);
	free(containers);
}

/* The kubelet's file appears after the start, so one without a name is tried ever less often. */
static void look_up(const struct containers *containers, const char *cgroup, struct known *known)
{
	bool found = container_look_up("", cgroup, &known->container) ||
		     (containers->host_root &&
		      container_look_up(containers->host_root, cgroup, &known->container));

	known->retry_ns =
		found ? INT64_MAX : known->used_ns + (known->used_ns - known->first_ns) / 2;
}

bool containers_find(struct containers *containers, const char *cgroup, struct container *found)
{
	const char *id = container_id_in(cgroup);

	if (!id)
		return false;

	uint64_t key = XXH3_64bits(id, CONTAINER_ID_LENGTH);

	pthread_mutex_lock(&containers->lock);

	struct known *known = map_get(&containers->names, key, 0);

	if (!known) {
		map_put(&containers->names, key, 0, known = xcalloc(1, sizeof(*known)));
		memcpy(known->container.id, id, CONTAINER_ID_LENGTH);
		known->first_ns = monotonic_ns();
	}
	known->used_ns = monotonic_ns();
	if (known->used_ns >= known->retry_ns)
		look_up(containers, cgroup, known);
	if (known->retry_ns - known->first_ns < NAMED_WITHIN_NS)
		containers->retry_ns = MIN(containers->retry_ns, known->retry_ns);
	*found = known->container;
	pthread_mutex_unlock(&containers->lock);
	return true;
}

int64_t containers_take_retry(struct containers *containers)
{
	pthread_mutex_lock(&containers->lock);

	int64_t retry_ns = containers->retry_ns;

	containers->retry_ns = INT64_MAX;
	pthread_mutex_unlock(&containers->lock);
	return retry_ns;
}

static void forget_unused(struct containers *containers)
{
	pthread_mutex_lock(&containers->lock);

	struct map old = containers->names;
	int64_t before_ns = monotonic_ns() - FORGET_AFTER_NS;

	containers->names = (struct map){ 0 };
	for (size_t i = 0; i < old.capacity; i++) {
		struct known *known = old.slots[i].value;

		if (known && known->used_ns >= before_ns)
			map_put(&containers->names, old.slots[i].a, 0, known);
		else
			free(known);
	}
	map_clear(&old, NULL);
	pthread_mutex_unlock(&containers->lock);
}

struct listing {
	struct containers *containers;
	running_list found;
};

/* A container may have cgroups within it. */
static void take_cgroup(void *context, const char *directory, const char *path)
{
	struct listing *listing = context;
	struct running_container one = { 0 };

	if (container_id_in(path))
		cgroup_read_processes(directory, &one.pids);
	if (!one.pids.count || !containers_find(listing->containers, path, &one.container))
		return;
	for (struct running_container *at = listing->found.at; at < vector_end(&listing->found);
	     at++) {
		if (strcmp(at->container.id, one.container.id) != 0)
			continue;
		for (size_t i = 0; i < one.pids.count; i++)
			*vector_push(&at->pids) = one.pids.at[i];
		free(one.pids.at);
		return;
	}
	*vector_push(&listing->found) = one;
}

running_list containers_list(struct containers *containers)
{
	struct listing listing = { containers, { 0 } };

	cgroups_visit(containers->hierarchy, "/", take_cgroup, &listing);
	forget_unused(containers);
	return listing.found;
}

void running_list_free(running_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->at[i].pids.at);
	free(list->at);
}
