#include "common/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <unistd.h>

static void redirect(posix_spawn_file_actions_t *actions, int fd, int to)
{
	if (to == SPAWN_DEV_NULL)
		posix_spawn_file_actions_addopen(actions, fd, "/dev/null", O_RDWR, 0);
	else if (to == SPAWN_UNUSABLE)
		posix_spawn_file_actions_addopen(actions, fd, "/", O_RDONLY, 0);
	else if (to != SPAWN_INHERIT)
		posix_spawn_file_actions_adddup2(actions, to, fd);
}

pid_t spawn(const struct spawn *spec)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	pid_t pid;

	posix_spawnattr_init(&attributes);
	if (spec->mask)
		posix_spawnattr_setsigmask(&attributes, spec->mask);
	posix_spawnattr_setflags(&attributes,
				 (short)((spec->mask ? POSIX_SPAWN_SETSIGMASK : 0) |
					 (spec->in_new_session ? POSIX_SPAWN_SETSID : 0)));
	posix_spawn_file_actions_init(&actions);
	if (spec->directory != SPAWN_INHERIT)
		posix_spawn_file_actions_addfchdir_np(&actions, spec->directory);
	redirect(&actions, STDIN_FILENO, spec->input);
	redirect(&actions, STDOUT_FILENO, spec->output);
	redirect(&actions, STDERR_FILENO, spec->errors);
	for (size_t i = 0; i < spec->kept_count; i++)
		redirect(&actions, spec->kept[i], spec->kept[i]);

	int error = posix_spawnp(&pid, spec->program, &actions, &attributes, (char **)spec->argv,
				 environ);

	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	errno = error;
	return error ? 0 : pid;
}

/* musl has no closefrom(), and Linux before 5.9 no close_range(). */
void close_from(int first)
{
	long limit = sysconf(_SC_OPEN_MAX);

#ifdef SYS_close_range
	if (syscall(SYS_close_range, first, ~0U, 0) == 0)
		return;
#endif
	for (int fd = first; fd < MIN(limit, 1 << 20); fd++)
		close(fd);
}
