#include "record/supervisor.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/log.h"
#include "record/files.h"

#define COMMAND_GRACE_NS NS_PER_S

enum watched_file {
	WATCH_SIGNALS,
	WATCH_ALARM,
	WATCH_FIRST_PROCESS,
};

bool supervisor_init(struct supervisor *supervisor, struct workload *workload)
{
	struct sigaction hangup;
	sigset_t handled;

	*supervisor = (struct supervisor){ .snapshot_fd = -1, .workload = workload };
	sigemptyset(&handled);
	sigaddset(&handled, SIGINT);
	sigaddset(&handled, SIGTERM);
	sigaddset(&handled, SIGPIPE);
	sigaddset(&handled, SIGCHLD);
	sigaddset(&handled, SIGUSR1);
	/* Under nohup, a hangup ends nothing. */
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaddset(&handled, SIGHUP);
	signal(SIGCHLD, SIG_DFL);
	supervisor->signal_fd = signalfd(-1, &handled, SFD_CLOEXEC | SFD_NONBLOCK);

	/* A file size limit is then a write error like any other. */
	sigaddset(&handled, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &handled, &supervisor->original_mask);
	return supervisor->signal_fd >= 0 || fail("cannot make a signalfd: %s", strerror(errno));
}

void supervisor_destroy(struct supervisor *supervisor)
{
	close_fd(&supervisor->signal_fd);
}

static void wait_until(struct pollfd *files, size_t count, int64_t deadline_ns)
{
	int64_t left_ns = MAX(deadline_ns - monotonic_ns(), 0);
	struct timespec left = { (time_t)(left_ns / NS_PER_S), (long)(left_ns % NS_PER_S) };

	ppoll(files, count, deadline_ns == NEVER ? NULL : &left, NULL);
}

/* True if one of them asks for the end. COMMAND gets them too, unless the terminal saw to that. */
static bool take_signals(struct supervisor *supervisor)
{
	pid_t command = supervisor->workload->pid;
	struct signalfd_siginfo info;
	bool end = false;

	while (read(supervisor->signal_fd, &info, sizeof(info)) == sizeof(info)) {
		int number = (int)info.ssi_signo;

		if (number == SIGUSR1) {
			if (eventfd_write(supervisor->snapshot_fd, 1) < 0)
				log_warning("SIGUSR1 saves a snapshot only while recording with "
					    "--keep");
			continue;
		}
		end |= number != SIGCHLD;
		if (number == SIGCHLD || number == SIGPIPE)
			continue;
		supervisor->interrupted = true;
		if (command && !(number == SIGINT && info.ssi_code == SI_KERNEL))
			kill(command, number);
	}
	return end;
}

/* COMMAND decides if there is one; otherwise the last of the -p processes does. */
static bool targets_ended(struct supervisor *supervisor, struct pollfd *processes, size_t count)
{
	size_t alive = 0;

	for (size_t i = 0; i < count; i++) {
		if (processes[i].revents)
			processes[i].fd = -1;
		alive += processes[i].fd >= 0;
	}
	return supervisor->workload->released ? workload_reap(supervisor->workload)
					      : count && !alive;
}

void supervisor_watch(struct supervisor *supervisor, int64_t duration_ns, const id_list *pidfds,
		      int alarm_fd, struct chores *chores)
{
	size_t count = WATCH_FIRST_PROCESS + pidfds->count;
	struct pollfd *files = xcalloc(count, sizeof(*files));
	int64_t now_ns = monotonic_ns();
	int64_t end_ns = duration_ns && duration_ns < NEVER - now_ns ? now_ns + duration_ns : NEVER;

	files[WATCH_SIGNALS] = (struct pollfd){ supervisor->signal_fd, POLLIN, 0 };
	files[WATCH_ALARM] = (struct pollfd){ alarm_fd, POLLIN, 0 };
	for (size_t i = 0; i < pidfds->count; i++)
		files[WATCH_FIRST_PROCESS + i] = (struct pollfd){ pidfds->at[i], POLLIN, 0 };
	for (;;) {
		int64_t due_ns = chores_run(chores);

		supervisor->timed_out = monotonic_ns() >= end_ns;
		if (supervisor->timed_out)
			break;
		wait_until(files, count, MIN(due_ns, end_ns));
		if (take_signals(supervisor) || files[WATCH_ALARM].revents ||
		    targets_ended(supervisor, files + WATCH_FIRST_PROCESS, pidfds->count))
			break;
	}
	free(files);
}

static bool await_command(struct supervisor *supervisor, int64_t deadline_ns)
{
	while (!workload_reap(supervisor->workload)) {
		if (monotonic_ns() >= deadline_ns)
			return false;
		wait_until(&(struct pollfd){ supervisor->signal_fd, POLLIN, 0 }, 1, deadline_ns);
		take_signals(supervisor);
	}
	return true;
}

void supervisor_wind_down(struct supervisor *supervisor)
{
	const struct workload *workload = supervisor->workload;

	if (!workload->released || !workload->pid)
		return;
	if (supervisor->timed_out)
		kill(workload->pid, SIGTERM);
	if (supervisor->timed_out || supervisor->interrupted)
		await_command(supervisor, monotonic_ns() + COMMAND_GRACE_NS);
}

int supervisor_await_command(struct supervisor *supervisor)
{
	enum {
		KILLED_BY = 128
	};
	const struct workload *workload = supervisor->workload;

	if (!workload_reap(supervisor->workload))
		log_info("waiting for '%s' (process %d), which is no longer recorded",
			 workload->argv[0], workload->pid);
	await_command(supervisor, NEVER);
	if (WIFEXITED(workload->wait_status))
		return WEXITSTATUS(workload->wait_status);

	int signal = WTERMSIG(workload->wait_status);

	return supervisor->timed_out && signal == SIGTERM ? STATUS_OK : KILLED_BY + signal;
}
