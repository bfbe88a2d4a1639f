#include "record/system/container_names.h"

#include <dirent.h>
#include <fcntl.h>
#include <jansson.h>
#include <unistd.h>

#include "record/system/files.h"
#include "record/system/procfs.h"

enum {
	LARGEST_FILE = 4 << 20,
	SHORTEST_CUT_ID = 6,
};

/* NULL unless it is a regular file with JSON. A user may have written it. */
static json_t *PRINTF_LIKE(1) read_json(const char *format, ...)
{
	struct stat status;
	va_list args;

	va_start(args, format);
	char *path = xvasprintf(format, args);
	va_end(args);

	int fd = open_regular_file(AT_FDCWD, path, 0, &status);
	char *text = fd >= 0 && status.st_size <= LARGEST_FILE ? xmalloc((size_t)status.st_size + 1)
							       : NULL;
	ssize_t size = text ? read(fd, text, (size_t)status.st_size) : -1;
	/* An OCI configuration may hold limits of 2^64 - 1. */
	json_t *json = size > 0 ? json_loadb(text, (size_t)size,
					     JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL)
				: NULL;

	close_fd(&fd);
	free(text);
	free(path);
	return json;
}

static const char *text_of(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

/* Each may be NULL. */
static bool set_names(struct container *container, const char *name, const char *namespace,
		      const char *pod)
{
	/* That is what the kubelet calls a sandbox, and no container can be called so. */
	if (name && !(pod && strcmp(name, "POD") == 0))
		snprintf(container->name, sizeof(container->name), "%s", name);
	if (namespace && pod)
		snprintf(container->pod, sizeof(container->pod), "%s/%s", namespace, pod);
	return *container->name || *container->pod;
}

/* The kubelet's labels, which CRI-O and Docker keep as they are. */
static bool take_labels(struct container *container, const json_t *labels)
{
	return set_names(container, text_of(labels, "io.kubernetes.container.name"),
			 text_of(labels, "io.kubernetes.pod.namespace"),
			 text_of(labels, "io.kubernetes.pod.name"));
}

/* "POD_NAMESPACE_CONTAINER-ID.log", with less of the id if that would be too long. */
static bool take_log_name(struct container *container, char *name)
{
	char *id = strrchr(name, '-'), *end = strrchr(name, '.');

	if (!id || !end || end - id <= SHORTEST_CUT_ID ||
	    strncmp(container->id, id + 1, (size_t)(end - id - 1)) != 0)
		return false;
	*id = '\0';

	const char *pod = strsep(&name, "_"), *namespace = strsep(&name, "_");

	return name && set_names(container, name, namespace, pod);
}

static bool ask_kubelet(const char *root, struct container *container)
{
	char *path = xasprintf("%s/var/log/containers", root);
	DIR *logs = opendir(path);
	bool found = false;

	for (struct dirent *log; logs && !found && (log = readdir(logs));)
		found = take_log_name(container, log->d_name);
	if (logs)
		closedir(logs);
	free(path);
	return found;
}

/* A running container's bundle is in its engine's state, in a folder for each namespace. */
static bool ask_containerd(const char *root, const char *state, struct container *container)
{
	char *path = xasprintf("%s%s/io.containerd.runtime.v2.task", root, state);
	DIR *namespaces = opendir(path);
	json_t *bundle = NULL;

	for (const struct dirent *at; namespaces && !bundle && (at = readdir(namespaces));)
		bundle = read_json("%s/%s/%s/config.json", path, at->d_name, container->id);

	const json_t *notes = json_object_get(bundle, "annotations");
	bool found = set_names(container, text_of(notes, "io.kubernetes.cri.container-name"),
			       text_of(notes, "io.kubernetes.cri.sandbox-namespace"),
			       text_of(notes, "io.kubernetes.cri.sandbox-name")) ||
		     set_names(container, text_of(notes, "nerdctl/name"), NULL, NULL);

	json_decref(bundle);
	if (namespaces)
		closedir(namespaces);
	free(path);
	return found;
}

static bool ask_crio(const char *root, struct container *container)
{
	json_t *bundle =
		read_json("%s/run/containers/storage/overlay-containers/%s/userdata/config.json",
			  root, container->id);
	bool found = take_labels(container, json_object_get(bundle, "annotations"));

	json_decref(bundle);
	return found;
}

static bool ask_docker(const char *root, const char *data, struct container *container)
{
	json_t *config = read_json("%s%s/containers/%s/config.v2.json", root, data, container->id);
	const char *name = text_of(config, "Name");
	bool found = take_labels(container,
				 json_object_get(json_object_get(config, "Config"), "Labels")) ||
		     set_names(container, name ? name + (*name == '/') : NULL, NULL, NULL);

	json_decref(config);
	return found;
}

static bool ask_system_docker(const char *root, struct container *container)
{
	json_t *settings = read_json("%s/etc/docker/daemon.json", root);
	const char *data = text_of(settings, "data-root");
	bool found = ask_docker(root, data ? data : "/var/lib/docker", container) ||
		     ask_docker(root, "/var/snap/docker/common/var-lib-docker", container);

	json_decref(settings);
	return found;
}

static bool take_podman_list(struct container *container, json_t *list)
{
	bool found = false;

	for (size_t i = 0; !found && i < json_array_size(list); i++) {
		const json_t *entry = json_array_get(list, i);
		const char *id = text_of(entry, "id");
		const json_t *name = json_array_get(json_object_get(entry, "names"), 0);

		found = id && strcmp(id, container->id) == 0 &&
			set_names(container, json_string_value(name), NULL, NULL);
	}
	json_decref(list);
	return found;
}

/* Those that are removed when they end have a list of their own. */
static bool ask_podman(const char *root, const char *data, struct container *container)
{
	static const char *const drivers[] = { "overlay", "vfs", "btrfs", "zfs" };
	static const char *const lists[] = { "containers.json", "volatile-containers.json" };

	for (size_t d = 0; d < ARRAY_SIZE(drivers); d++)
		for (size_t l = 0; l < ARRAY_SIZE(lists); l++)
			if (take_podman_list(container,
					     read_json("%s%s/containers/storage/%s-containers/%s",
						       root, data, drivers[d], lists[l])))
				return true;
	return false;
}

/* Under ROOT, for the caller to free; or NULL. getpwuid() could ask a server. */
static char *home_of(const char *root, long user)
{
	struct bytes file = { 0 };
	char *home = NULL;

	for (char *rest = read_file(&file, "%s/etc/passwd", root); rest && !home;) {
		char *line = strsep(&rest, "\n"), *fields[6];

		for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
			fields[i] = strsep(&line, ":");
		if (fields[5] && strtol(fields[2], NULL, 10) == user)
			home = xasprintf("%s%s", root, fields[5]);
	}
	bytes_free(&file);
	return home;
}

/* Without root, an engine has its files in its user's home, and its cgroups in the user's slice. */
static bool ask_users_engines(const char *root, const char *cgroup, struct container *container)
{
	long user = number_after(cgroup, "/user.slice/user-", 10);
	char *home = user ? home_of(root, user) : NULL;
	bool found = home && (ask_podman(home, "/.local/share", container) ||
			      ask_docker(home, "/.local/share/docker", container));

	free(home);
	return found;
}

/* CRI-O shares the list of Podman, but its names there are none that a user knows. */
bool container_look_up(const char *root, const char *cgroup, struct container *container)
{
	return ask_kubelet(root, container) || ask_containerd(root, "/run/containerd", container) ||
	       ask_containerd(root, "/run/k3s/containerd", container) ||
	       ask_crio(root, container) || ask_system_docker(root, container) ||
	       (!strstr(cgroup, "/crio-") && ask_podman(root, "/var/lib", container)) ||
	       ask_users_engines(root, cgroup, container);
}
