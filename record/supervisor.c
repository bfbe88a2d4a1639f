#include "record/supervisor.h"

#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/log.h"
#include "record/files.h"
#include "record/stats_table.h"

#define NEVER INT64_MAX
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

	*supervisor = (struct supervisor){ .workload = workload };
	sigemptyset(&handled);
	sigaddset(&handled, SIGINT);
	sigaddset(&handled, SIGTERM);
	sigaddset(&handled, SIGPIPE);
	sigaddset(&handled, SIGCHLD);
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

/* Prints the table for the period that has just ended, and returns when the next one will. */
static int64_t print_stats(struct stats_table *table, const struct writer_context *context)
{
	int64_t periods = (monotonic_ns() - context->start_ns) / context->stats_period_ns;
	struct bytes text = { 0 };

	if (periods) {
		stats_table_format(table, periods - 1, &text);
		log_raw(bytes_text(&text));
	}
	bytes_free(&text);
	return context->start_ns + (periods + 1) * context->stats_period_ns;
}

void supervisor_watch(struct supervisor *supervisor, const struct record_options *options,
		      const struct targets *targets, const struct recording *recording,
		      int64_t ring_size)
{
	const struct writer_context *context = &recording->context;
	size_t processes = targets->pidfds.count, count = WATCH_FIRST_PROCESS + processes;
	struct pollfd *files = xcalloc(count, sizeof(*files));
	struct stats_table *table = stats_table_new(context->board, recording->writers.count,
						    ring_size, context->stats_period_ns);
	int64_t stats_ns = context->board ? 0 : NEVER, end_ns = NEVER, now_ns = monotonic_ns();

	if (options->duration_ns && options->duration_ns < NEVER - now_ns)
		end_ns = now_ns + options->duration_ns;
	files[WATCH_SIGNALS] = (struct pollfd){ supervisor->signal_fd, POLLIN, 0 };
	files[WATCH_ALARM] = (struct pollfd){ recording->control.alarm_fd, POLLIN, 0 };
	for (size_t i = 0; i < processes; i++)
		files[WATCH_FIRST_PROCESS + i] =
			(struct pollfd){ targets->pidfds.at[i], POLLIN, 0 };

	stats_thread_enter();
	while (!supervisor->timed_out) {
		wait_until(files, count, MIN(stats_ns, end_ns));
		if (monotonic_ns() >= stats_ns)
			stats_ns = print_stats(table, context);
		if (take_signals(supervisor) || files[WATCH_ALARM].revents ||
		    targets_ended(supervisor, files + WATCH_FIRST_PROCESS, processes))
			break;
		supervisor->timed_out = monotonic_ns() >= end_ns;
	}
	stats_thread_leave();
	stats_table_free(table);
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
