#include "analyze/commands/top/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/folders.h"
#include "common/format/chunk.h"
#include "common/log.h"
#include "common/sibling.h"

enum {
	STARTUP_PAUSE_US = 10000,
};

static void exec_recorder(const char *directory, const text_list *options)
{
	const char *const words[] = { RECORDER_PROGRAM, "record", "--quiet", "--output",
				      directory };
	const char **argv = xcalloc(ARRAY_SIZE(words) + options->count + 1, sizeof(*argv));
	char *program = sibling_program(RECORDER_PROGRAM);
	sigset_t none;

	memcpy(argv, words, sizeof(words));
	memcpy(argv + ARRAY_SIZE(words), options->at, options->count * sizeof(*argv));
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	execvp(program, (char **)argv);
	log_error("cannot run " RECORDER_PROGRAM ": %s. Install it beside " ANALYZER_PROGRAM
		  " or on PATH.",
		  strerror(errno));
	free(program);
	free(argv);
}

/* False if the recorder ends first. It is not reaped. */
static bool await_recording(const char *directory, pid_t recorder)
{
	char *notes = xasprintf("%s/" RECORDING_NOTES_FILE ".0", directory);
	siginfo_t ended = { 0 };
	struct stat file;
	bool started;

	while (!(started = stat(notes, &file) == 0 && file.st_size) && !ended.si_pid) {
		usleep(STARTUP_PAUSE_US);
		waitid(P_PID, (id_t)recorder, &ended, WEXITED | WNOHANG | WNOWAIT);
	}
	free(notes);
	return started;
}

/* Sends a byte once there is a recording. Each byte that comes back asks for a snapshot. */
static enum exit_status run_cleanup_process(const char *directory, const text_list *options,
					    int socket_fd)
{
	int status = -1, nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
	sigset_t all;
	char byte;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	setsid();
	prctl(PR_SET_NAME, "lrec-caretaker");
	dup2(nothing, STDIN_FILENO);
	dup2(nothing, STDOUT_FILENO);

	pid_t recorder = fork();

	if (recorder == 0) {
		exec_recorder(directory, options);
		return STATUS_FAILED;
	}
	if (recorder < 0) {
		log_error("cannot start the recorder: %s", strerror(errno));
	} else {
		if (await_recording(directory, recorder) && write(socket_fd, "", 1) == 1)
			while (read(socket_fd, &byte, 1) == 1)
				kill(recorder, SIGUSR1);
		kill(recorder, SIGTERM);
		waitpid(recorder, &status, 0);
		if (WIFSIGNALED(status))
			log_error("the recorder died (%s)", strsignal(WTERMSIG(status)));
	}
	remove_tree(directory);
	return status == 0 ? STATUS_OK : STATUS_FAILED;
}

bool recorder_start(struct recorder *recorder, const text_list *options)
{
	const char *parent = temporary_root();
	int ends[2];
	char byte;

	recorder->directory = xasprintf("%s/lrec-top-XXXXXX", parent);
	if (!mkdtemp(recorder->directory))
		return fail("cannot make a directory in %s: %s. Set TMPDIR to another place.",
			    parent, strerror(errno));
	signal(SIGCHLD, SIG_DFL);

	pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 ? -1 : fork();

	if (pid < 0) {
		log_error("cannot start the recorder: %s", strerror(errno));
		remove_tree(recorder->directory);
		return false;
	}
	close(ends[pid ? 1 : 0]);
	if (pid == 0)
		_exit((int)run_cleanup_process(recorder->directory, options, ends[1]));
	recorder->cleanup_pid = pid;
	recorder->socket_fd = ends[0];
	return read(recorder->socket_fd, &byte, 1) == 1;
}

void recorder_save(const struct recorder *recorder)
{
	send(recorder->socket_fd, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

bool recorder_stop(struct recorder *recorder)
{
	int status = 0;

	if (recorder->cleanup_pid) {
		close(recorder->socket_fd);
		waitpid(recorder->cleanup_pid, &status, 0);
	}
	free(recorder->directory);
	return status == 0;
}
