#include "common/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "common/sandbox.h"
#include "common/spawn.h"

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

/* It must not hold the user's terminal or pipes. */
bool child_spawn(struct child *child, char *const *argv, const int *fds, size_t count)
{
	int ends[2];

	if (!connect_ends(ends))
		return false;

	pid_t pid = spawn(&(struct spawn){ "/proc/self/exe", (const char *const *)argv, ends[1],
					   SPAWN_UNUSABLE, SPAWN_UNUSABLE, .kept = fds,
					   .kept_count = count, .in_new_session = true });

	return adopt(child, pid, ends, pid ? 0 : errno);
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
