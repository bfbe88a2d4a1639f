#include "analyze/trace/containers.h"

/* Its processes may come to light a little after its name. */
#define KEPT_UNUSED_NS (60 * NS_PER_S)

struct named {
	struct container container;
	const char *id;
	int64_t noted_ns;
};

void trace_containers_free(struct trace_containers *containers)
{
	map_clear(&containers->by_id, free);
	map_clear(&containers->local_pids, free);
	map_clear(&containers->host_pids, free);
}

void trace_containers_name(struct trace_containers *containers, const char *id, const char *name,
			   const char *pod, int64_t time_ns)
{
	struct named *named = map_get(&containers->by_id, (uintptr_t)id, 0);

	if (!named)
		map_put(&containers->by_id, (uintptr_t)id, 0, named = xcalloc(1, sizeof(*named)));
	named->id = id;
	named->noted_ns = time_ns;
	snprintf(named->container.id, sizeof(named->container.id), "%s", id);
	if (*name)
		snprintf(named->container.name, sizeof(named->container.name), "%s", name);
	if (*pod)
		snprintf(named->container.pod, sizeof(named->container.pod), "%s", pod);
}

void trace_containers_sweep(struct trace_containers *containers, struct string_table *strings,
			    int64_t now_ns)
{
	struct map old = containers->by_id;

	containers->by_id = (struct map){ 0 };
	for (size_t i = 0; i < old.capacity; i++) {
		struct named *named = old.slots[i].value;

		if (named && (named->noted_ns >= now_ns - KEPT_UNUSED_NS ||
			      string_is_marked(strings, named->id))) {
			map_put(&containers->by_id, (uintptr_t)named->id, 0, named);
			string_mark(strings, named->id);
		} else {
			free(named);
		}
	}
	map_clear(&old, NULL);
}

struct container trace_container(const struct trace_containers *containers, const char *id)
{
	const struct named *named = map_get(&containers->by_id, (uintptr_t)id, 0);
	struct container container = named ? named->container : (struct container){ 0 };

	snprintf(container.id, sizeof(container.id), "%s", id ? id : "");
	container_name_by_id(&container);
	return container;
}

bool trace_container_is_chosen(const struct trace_containers *containers,
			       const struct container_choice *choice, const char *id)
{
	if (!id || !container_choice_is_given(choice))
		return false;

	const struct named *named = map_get(&containers->by_id, (uintptr_t)id, 0);

	return named && container_is_chosen(choice, &named->container);
}

bool trace_containers_check(const struct trace_containers *containers,
			    const struct container_choice *choice, const char *path)
{
	if (!container_choice_is_given(choice))
		return true;

	container_list all = { 0 };
	char *where = xasprintf("in %s", path);

	for (size_t i = 0; i < containers->by_id.capacity; i++) {
		const struct named *named = containers->by_id.slots[i].value;

		if (named)
			*vector_push(&all) = &named->container;
	}

	bool exists = container_choose(choice, &all, where);

	free(all.at);
	free(where);
	return exists;
}

static void set_id(struct map *ids, int32_t from, int32_t to)
{
	int32_t *value = xmalloc(sizeof(*value));

	*value = to;
	free(map_put(ids, (uint32_t)from, 0, value));
}

static int32_t id_for(const struct map *ids, int32_t from)
{
	const int32_t *to = map_get(ids, (uint32_t)from, 0);

	return to ? *to : from;
}

void trace_set_local_pid(struct trace_containers *containers, int32_t pid, int32_t local_pid)
{
	set_id(&containers->local_pids, pid, local_pid);
	set_id(&containers->host_pids, local_pid, pid);
}

int32_t trace_local_pid(const struct trace_containers *containers, int32_t pid)
{
	return id_for(&containers->local_pids, pid);
}

int32_t trace_host_pid(const struct trace_containers *containers, int32_t typed)
{
	return id_for(&containers->host_pids, typed);
}
