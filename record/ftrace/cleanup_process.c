#include "record/ftrace/cleanup_process.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/log.h"
#include "common/spawn.h"
#include "record/ftrace/cleanup.h"

/* Holds nothing that would keep a pipe, a lock or a mount of the recorder's busy. */
static void detach(int pipe_fd)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	setsid();
	prctl(PR_SET_NAME, "lrec-guardian");
	dup2(pipe_fd, STDIN_FILENO);
	close_from(STDIN_FILENO + 1);
	(void)!chdir("/");
}

/* The recorder's files close a moment after its pipe does; a COMMAND's may stay open for long. */
static void await_and_clean_up(const struct tag *tag)
{
	enum {
		FIRST_PAUSE_US = 5000,
		LAST_PAUSE_US = 999999
	};
	char nothing;

	if (read(STDIN_FILENO, &nothing, 1) != 0)
		return;

	sigset_t none;
	bool gone = cleanup_remove(tag);

	sigemptyset(&none);
	for (useconds_t pause = FIRST_PAUSE_US; !gone; pause = MIN(2 * pause, LAST_PAUSE_US)) {
		if (pause == LAST_PAUSE_US) /* a long wait must not hold up a shutdown */
			sigprocmask(SIG_SETMASK, &none, NULL);
		usleep(pause);
		gone = cleanup_retry(tag);
	}
}

/* Returns 0 or an errno. The child takes no lock but malloc's, so other threads may be running. */
static int fork_guardian(struct cleanup_process *cleanup_process, const struct tag *tag)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return errno;

	pid_t pid = fork();
	int error = pid < 0 ? errno : 0;

	if (pid == 0) {
		detach(ends[0]);
		await_and_clean_up(tag);
		_exit(0);
	}
	close(ends[0]);
	if (error) {
		close(ends[1]);
		return error;
	}
	cleanup_process->pid = pid;
	cleanup_process->pipe_fd = ends[1];
	cleanup_process->tag = tag;
	return 0;
}

bool cleanup_process_start(struct cleanup_process *cleanup_process, const struct tag *tag)
{
	int error = fork_guardian(cleanup_process, tag);

	return !error || fail("cannot start the guardian process: %s", strerror(error));
}

bool cleanup_process_revive(struct cleanup_process *cleanup_process)
{
	pid_t pid = cleanup_process->pid;

	if (!cleanup_process->tag || (pid && waitpid(pid, NULL, WNOHANG) == 0))
		return false;
	if (pid)
		close(cleanup_process->pipe_fd);
	cleanup_process->pid = 0;

	int error = fork_guardian(cleanup_process, cleanup_process->tag);

	if (!error)
		log_warning("the guardian process, which stops the tracing if lrec is killed, has "
			    "died. Process %d takes its place.",
			    cleanup_process->pid);
	else if (pid)
		log_warning("the guardian process has died, and another cannot be started yet: %s. "
			    "If lrec is killed meanwhile, run 'lrec clean'.",
			    strerror(error));
	return !error;
}

void cleanup_process_release(struct cleanup_process *cleanup_process, bool left_over)
{
	if (left_over)
		cleanup_process_revive(cleanup_process);
	if (!cleanup_process->pid)
		return;
	if (!left_over) {
		kill(cleanup_process->pid, SIGKILL);
		waitpid(cleanup_process->pid, NULL, 0);
	}
	close(cleanup_process->pipe_fd);
	cleanup_process->pid = 0;
}
