/* Containers and pods: how a cgroup names one, and how a user chooses one. */
#pragma once

#include "common/opts.h"

#define CONTAINER_ID_LENGTH 64

/* What is unknown is empty. The sizes are those that Kubernetes allows. */
struct container {
	char id[CONTAINER_ID_LENGTH + 1];
	char name[256];
	char pod[320]; /* NAMESPACE/NAME */
};

typedef VECTOR(const struct container *) container_list;

/* The values of --container and --pod. Either may be NULL. */
struct container_choice {
	const char *container, *pod;
};

/* Sets a `const char *`. */
opt_setter opt_container_name;

/* Where the id of the innermost container starts in a cgroup's path, or NULL. PATH may be NULL. */
const char *container_id_in(const char *path);

static inline bool container_choice_is_given(const struct container_choice *choice)
{
	return choice->container || choice->pod;
}

/* CONTAINER may be NULL. */
bool container_is_chosen(const struct container_choice *choice, const struct container *container);
/*
 * One of those that CHOICE means. If it means none, or is ambiguous, this reports an error that
 * lists what there is, and returns NULL. WHERE is as in "on this machine".
 */
const struct container *container_choose(const struct container_choice *choice,
					 const container_list *all, const char *where);

/* Gives one that has no name the start of its id for one. */
void container_name_by_id(struct container *container);
/* "container web of pod shop/web-0". */
void container_describe(const struct container *container, struct bytes *out);
