#include "record/flight/spawn_analyzer.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/log.h"
#include "common/mem.h"
#include "common/sibling.h"
#include "common/spawn.h"
#include "record/system/files.h"

/* An absolute path, or NULL. */
static char *locate(void)
{
	char *name = sibling_program(ANALYZER_PROGRAM), *found = find_program(name);
	char *path = found ? realpath(found, NULL) : NULL;

	free(name);
	free(found);
	return path;
}

bool analyzer_is_installed(void)
{
	char *path = locate();
	bool found = path;

	free(path);
	return found;
}

bool analyzer_check(const char *option)
{
	return analyzer_is_installed() ||
	       fail("%s needs " ANALYZER_PROGRAM ". Install it beside lrec or on PATH.", option);
}

static pid_t spawn_located(struct spawn spec)
{
	char *path = locate();

	spec.program = path;
	errno = ENOENT;

	pid_t pid = path ? spawn(&spec) : 0;

	free(path);
	return pid;
}

pid_t analyzer_spawn(const char *const *argv, int directory, int output)
{
	sigset_t none;

	sigemptyset(&none);
	return spawn_located((struct spawn){ NULL, argv, SPAWN_DEV_NULL, output, output, directory,
					     .mask = &none, .in_new_session = true });
}

pid_t analyzer_spawn_in_foreground(const char *const *argv, int output)
{
	return spawn_located((struct spawn){ .argv = argv, .output = output });
}

int analyzer_end(pid_t *pid)
{
	int status = 0;

	if (*pid) {
		kill(*pid, SIGKILL);
		waitpid(*pid, &status, 0);
	}
	*pid = 0;
	return status;
}
