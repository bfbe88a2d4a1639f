#include "record/flight/spawn_analyzer.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/log.h"
#include "common/mem.h"
#include "common/sibling.h"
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
	char *path = locate();
	bool found = path;

	free(path);
	return found ||
	       fail("%s needs " ANALYZER_PROGRAM ". Install it beside lrec or on PATH.", option);
}

pid_t analyzer_spawn(const char *const *argv, int directory, int output)
{
	char *path = locate();
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none;
	pid_t pid = 0;

	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addfchdir_np(&actions, directory);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);

	int error = path ? posix_spawn(&pid, path, &actions, &attributes, (char **)argv, environ)
			 : ENOENT;

	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	free(path);
	errno = error;
	return error ? 0 : pid;
}

pid_t analyzer_spawn_in_foreground(const char *const *argv, int output)
{
	char *path = locate();
	posix_spawn_file_actions_t actions;
	pid_t pid = 0;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	errno = path ? posix_spawn(&pid, path, &actions, NULL, (char **)argv, environ) : ENOENT;
	posix_spawn_file_actions_destroy(&actions);
	free(path);
	return pid;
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
