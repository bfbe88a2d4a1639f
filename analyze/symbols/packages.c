#include "analyze/symbols/packages.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/spawn.h"

/* Each prints the package's name and a colon first. */
static const struct manager {
	const char *program, *query, *format;
	const char *before, *after; /* the name, in the advice */
} managers[] = {
	{ "dpkg-query", "--search", "--no-pager", "install ", "-dbgsym" },
	{ "rpm", "-qf", "--queryformat=%{NAME}:", "run 'dnf debuginfo-install ", "'" },
};

/* With a merged /usr, the manager may know either path. */
static bool find_package(const struct manager *manager, const char *path, char *package,
			 size_t size)
{
	const char *other =
		strncmp(path, "/usr/", strlen("/usr/")) == 0 ? path + strlen("/usr") : path;
	const char *argv[] = {
		manager->program, manager->query, manager->format, "--", path, other, NULL
	};
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return false;

	pid_t pid = spawn(
		&(struct spawn){ argv[0], argv, .output = ends[1], .errors = SPAWN_DEV_NULL });

	close(ends[1]);

	ssize_t length = read(ends[0], package, size - 1);

	close(ends[0]);
	if (pid)
		waitpid(pid, NULL, 0);
	package[MAX(length, 0)] = '\0';

	size_t name = strcspn(package, ": ");
	bool found = package[name] == ':';

	package[name] = '\0';
	return found;
}

bool package_add_advice(const char *path, struct bytes *advice)
{
	char package[128];

	for (const struct manager *at = managers; at < managers + ARRAY_SIZE(managers); at++) {
		if (find_package(at, path, package, sizeof(package))) {
			bytes_printf(advice, "%s%s%s", at->before, package, at->after);
			return true;
		}
	}
	return false;
}
