#include "common/container.h"

#include "common/log.h"

#define HEX_DIGITS "0123456789abcdef"
/* Podman and CRI-O name the cgroup of a container's monitor after the container. */
#define MONITOR "conmon-"

enum {
	SHORT_ID_LENGTH = 12,
	SHORTEST_ID = 4, /* names such as "db" are hexadecimal too */
};

const char *opt_container_name(void *field, const char *text)
{
	return *text ? opt_text(field, text) : "a name";
}

const char *container_id_in(const char *path)
{
	const char *found = NULL;

	for (const char *at = path; at && *at;) {
		size_t digits = strspn(at, HEX_DIGITS), before = strlen(MONITOR);

		if (digits == CONTAINER_ID_LENGTH &&
		    ((size_t)(at - path) < before || memcmp(at - before, MONITOR, before) != 0))
			found = at;
		at += MAX(digits, 1);
	}
	return found;
}

static bool has_name(const struct container *container, const char *name)
{
	return strcmp(container->name, name) == 0 ||
	       (strlen(name) >= SHORTEST_ID && strncmp(container->id, name, strlen(name)) == 0);
}

static bool has_pod(const struct container *container, const char *pod)
{
	const char *slash = strchr(container->pod, '/');

	return strcmp(container->pod, pod) == 0 || (slash && strcmp(slash + 1, pod) == 0);
}

bool container_is_chosen(const struct container_choice *choice, const struct container *container)
{
	return container && (!choice->container || has_name(container, choice->container)) &&
	       (!choice->pod || has_pod(container, choice->pod));
}

/* One that restarts may get a new id. */
static bool are_one(const struct container_choice *choice, const struct container *a,
		    const struct container *b)
{
	return strcmp(a->pod, b->pod) == 0 &&
	       (!choice->container ||
		(*a->name ? strcmp(a->name, b->name) : strcmp(a->id, b->id)) == 0);
}

static int by_names(const void *left, const void *right)
{
	const struct container *a = *(const struct container *const *)left,
			       *b = *(const struct container *const *)right;
	int order = strcmp(a->pod, b->pod);

	order = order ? order : strcmp(a->name, b->name);
	return order ? order : strcmp(a->id, b->id);
}

/* A pod's sandbox has no name, and is listed only if there is no more to the pod. */
static void list(const struct container_choice *choice, const container_list *all)
{
	container_list shown = { 0 };

	for (size_t i = 0; i < all->count; i++)
		if (container_is_chosen(choice, all->at[i]))
			*vector_push(&shown) = all->at[i];
	if (shown.count)
		qsort(shown.at, shown.count, sizeof(struct container *), by_names);
	for (size_t i = 0; i < shown.count; i++) {
		const struct container *at = shown.at[i];

		if (*at->name || !*at->pod || i + 1 == shown.count ||
		    strcmp(at->pod, shown.at[i + 1]->pod) != 0)
			log_info("  %.*s%s%s%s%s", SHORT_ID_LENGTH, at->id,
				 *at->name ? "  --container " : "", at->name,
				 *at->pod ? "  --pod " : "", at->pod);
	}
	free(shown.at);
}

const struct container *container_choose(const struct container_choice *choice,
					 const container_list *all, const char *where)
{
	const struct container *found = NULL;
	bool is_ambiguous = false;
	struct bytes typed = { 0 };

	for (size_t i = 0; i < all->count; i++) {
		if (!container_is_chosen(choice, all->at[i]))
			continue;
		is_ambiguous |= found && !are_one(choice, found, all->at[i]);
		found = all->at[i];
	}
	if (found && !is_ambiguous)
		return found;
	if (choice->container)
		bytes_printf(&typed, " --container %s", choice->container);
	if (choice->pod)
		bytes_printf(&typed, " --pod %s", choice->pod);
	log_error("%s matches %s %s%s", bytes_text(&typed) + 1, found ? "several" : "nothing",
		  where, all->count ? ". Choose one of these:" : ": no container is known there");
	list(found ? choice : &(struct container_choice){ 0 }, all);
	bytes_free(&typed);
	return NULL;
}

void container_name_by_id(struct container *container)
{
	if (!*container->name)
		snprintf(container->name, sizeof(container->name), "%.*s", SHORT_ID_LENGTH,
			 container->id);
}

void container_describe(const struct container *container, struct bytes *out)
{
	bytes_printf(out, "container %s%s%s", container->name, *container->pod ? " of pod " : "",
		     container->pod);
}
