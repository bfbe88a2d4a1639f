#include "common/child.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "common/sandbox.h"

enum {
	REAP_TRIES = 1000,
	REAP_EVERY_US = 200,
};

static bool connect_ends(int ends[2])
{
	return socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0;
}

static bool adopt(struct child *child, pid_t pid, const int ends[2], int error)
{
	close(ends[1]);
	if (error)
		close(ends[0]);
	else
		*child = (struct child){ pid, ends[0] };
	errno = error;
	return !error;
}

/* It must not hold the user's terminal or pipes. A bare root may have no /dev/null. */
bool child_spawn(struct child *child, char *const *argv, const int *fds, size_t count)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	pid_t pid = 0;
	int ends[2];

	if (!connect_ends(ends))
		return false;
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], CHILD_SOCKET);
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		posix_spawn_file_actions_addopen(&actions, fd, "/", O_RDONLY, 0);
	for (size_t i = 0; i < count; i++)
		posix_spawn_file_actions_adddup2(&actions, fds[i], fds[i]);

	int error = posix_spawn(&pid, "/proc/self/exe", &actions, &attributes, argv, environ);

	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return adopt(child, pid, ends, error);
}

/* musl has no closefrom(), and kernels before 5.9 no close_range(). */
static void close_from(int first)
{
	DIR *open_files = opendir("/proc/self/fd");

	for (struct dirent *entry; open_files && (entry = readdir(open_files));) {
		int fd = (int)strtol(entry->d_name, NULL, 10);

		if (fd >= first && fd != dirfd(open_files))
			close(fd);
	}
	if (open_files)
		closedir(open_files);
}

bool child_fork(struct child *child, void (*serve)(const void *context), const void *context)
{
	int ends[2];

	if (!connect_ends(ends))
		return false;

	pid_t pid = fork();

	if (pid == 0) {
		dup2(ends[1], CHILD_SOCKET);
		close_from(STDOUT_FILENO);
		for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
			(void)!open("/", O_RDONLY);
		serve(context);
		_exit(0);
	}
	return adopt(child, pid, ends, pid < 0 ? errno : 0);
}

bool child_confine(const char *name)
{
	prctl(PR_SET_NAME, name);

	int error = sandbox_drop_privileges();

	/* A change of user resets both. A core file would hold what the child has read. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_DUMPABLE, false);
	error = error ? error : sandbox_filter_calls();
	send(CHILD_SOCKET, &error, sizeof(error), MSG_NOSIGNAL);
	return !error;
}

int child_await_sandbox(const struct child *child, int64_t deadline_ns)
{
	int error = 0;

	if (await_message(child->fd, deadline_ns))
		recv(child->fd, &error, sizeof(error), 0);
	return error;
}

bool await_message(int fd, int64_t deadline_ns)
{
	int ready;

	do
		ready = poll(&(struct pollfd){ fd, POLLIN, 0 }, 1,
			     (int)(MAX(deadline_ns - monotonic_ns(), 0) / NS_PER_MS));
	while (ready < 0 && errno == EINTR);
	return ready > 0;
}

static void forget(struct child *child)
{
	if (child->pid)
		close(child->fd);
	child->pid = 0;
}

bool child_has_ended(struct child *child, int *status)
{
	if (child->pid && waitpid(child->pid, status, WNOHANG) == 0)
		return false;
	forget(child);
	return true;
}

/* It is not waited for long, since it may be stuck on a dead disk. */
void child_stop(struct child *child)
{
	if (child->pid)
		kill(child->pid, SIGKILL);
	for (int tries = 0; tries < REAP_TRIES && !child_has_ended(child, NULL); tries++)
		usleep(REAP_EVERY_US);
	forget(child);
}
