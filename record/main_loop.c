#include "record/main_loop.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/format/notes.h"
#include "common/log.h"
#include "record/system/files.h"

#define COMMAND_GRACE_NS NS_PER_S
#define KEY_OUTLIVED_NS (5 * NS_PER_S)
#define LOOK_AT_TARGETS_NS (100 * NS_PER_MS) /* where they have no pidfd */

enum polled_file {
	POLLED_SIGNALS,
	POLLED_STOP_REQUEST,
	POLLED_CALLER,
	POLLED_PERIODIC,
	POLLED_FIRST_PROCESS,
};

bool main_loop_init(struct main_loop *loop, const struct record_options *options,
		    struct workload *workload, const struct targets *targets)
{
	struct sigaction hangup;
	sigset_t handled;

	*loop = (struct main_loop){
		.snapshot_fd = -1, .options = options, .workload = workload, .targets = targets
	};
	sigemptyset(&handled);
	sigaddset(&handled, SIGINT);
	sigaddset(&handled, SIGTERM);
	sigaddset(&handled, SIGPIPE);
	sigaddset(&handled, SIGCHLD);
	sigaddset(&handled, SIGUSR1);
	if (options->command)
		sigaddset(&handled, SIGQUIT);
	/* Under nohup, a hangup ends nothing. */
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaddset(&handled, SIGHUP);
	signal(SIGCHLD, SIG_DFL);
	loop->signal_fd = signalfd(-1, &handled, SFD_CLOEXEC | SFD_NONBLOCK);

	/* A file size limit is then a write error like any other. */
	sigaddset(&handled, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &handled, &loop->original_mask);
	return loop->signal_fd >= 0 || fail("cannot make a signalfd: %s", strerror(errno));
}

void main_loop_destroy(struct main_loop *loop)
{
	close_fd(&loop->signal_fd);
	bytes_free(&loop->notes);
}

static void wait_until(struct pollfd *files, size_t count, int64_t deadline_ns)
{
	int64_t left_ns = MAX(deadline_ns - monotonic_ns(), 0);
	struct timespec left = { (time_t)(left_ns / NS_PER_S), (long)(left_ns % NS_PER_S) };

	ppoll(files, count, deadline_ns == NEVER ? NULL : &left, NULL);
}

static bool reap_command(struct main_loop *loop)
{
	struct workload *workload = loop->workload;

	if (workload->pid && workload_reap(workload))
		note_add(&loop->notes, "target_end", note_int(monotonic_ns()),
			 note_int(loop->targets->command), note_int(workload->wait_status));
	return !workload->pid;
}

/* A COMMAND that lives on after Ctrl-C, as a debugger does, was not interrupted by it. */
static void forget_outlived_key(struct main_loop *loop)
{
	if (!loop->interrupted && monotonic_ns() - loop->last_signal_ns > KEY_OUTLIVED_NS)
		loop->signal = 0;
}

/* COMMAND gets it too, unless the terminal saw to that. `lrec why` leaves keys to COMMAND alone. */
static void take_interruption(struct main_loop *loop, int number, int code)
{
	const struct record_options *options = loop->options;
	/* sudo sends the terminal's signals anew. */
	bool is_key = (number == SIGINT || number == SIGQUIT) &&
		      (code == SI_KERNEL || options->callers_command);

	if (is_key && options->callers_command)
		return;
	forget_outlived_key(loop);
	loop->last_signal_ns = monotonic_ns();
	if (!loop->signal) {
		loop->signal = number;
		loop->signal_ns = loop->last_signal_ns;
	}
	loop->interrupted |= !(is_key && options->tells_verdict && loop->workload->released);
	if (loop->workload->pid && !is_key)
		kill(loop->workload->pid, number);
}

/* True if one of them asks for the end. */
static bool take_signals(struct main_loop *loop)
{
	struct signalfd_siginfo info;
	bool end = false;

	while (read(loop->signal_fd, &info, sizeof(info)) == sizeof(info)) {
		int number = (int)info.ssi_signo;

		if (number == SIGUSR1) {
			if (eventfd_write(loop->snapshot_fd, 1) < 0)
				log_warning("SIGUSR1 saves a snapshot only while recording with "
					    "--keep");
			continue;
		}
		if (number == SIGPIPE)
			end = true;
		else if (number != SIGCHLD)
			take_interruption(loop, number, info.ssi_code);
	}
	return end || loop->interrupted;
}

/* Of the -p processes. One that has ended is noted with TIME_NS, and no longer polled. */
static size_t count_alive(struct main_loop *loop, struct pollfd *processes, int64_t time_ns)
{
	const struct targets *targets = loop->targets;
	size_t alive = 0;

	for (size_t i = 0; i < targets->pidfds.count; i++) {
		struct pollfd *process = &processes[i];
		int32_t pid = targets->attached.at[i];

		if (!process->events)
			continue;
		if (process->fd < 0 ? process_is_alive(pid) : poll(process, 1, 0) <= 0) {
			alive++;
			continue;
		}
		note_add(&loop->notes, "target_end", note_int(time_ns), note_int(pid),
			 note_int(process_exit_status(pid, process->fd)));
		*process = (struct pollfd){ .fd = -1 };
	}
	return alive;
}

/* COMMAND decides if there is one; otherwise the last of the -p processes does. */
static bool targets_ended(struct main_loop *loop, struct pollfd *processes)
{
	size_t alive = count_alive(loop, processes, monotonic_ns());

	return loop->workload->released ? reap_command(loop)
					: loop->targets->pidfds.count && !alive;
}

static bool await_command(struct main_loop *loop, int64_t deadline_ns)
{
	while (!reap_command(loop)) {
		if (monotonic_ns() >= deadline_ns)
			return false;
		wait_until(&(struct pollfd){ loop->signal_fd, POLLIN, 0 }, 1, deadline_ns);
		take_signals(loop);
	}
	return true;
}

bool main_loop_await_byte(struct main_loop *loop, int fd)
{
	struct pollfd files[] = { { loop->signal_fd, POLLIN, 0 }, { fd, POLLIN, 0 } };
	char byte;

	while (!files[1].revents) {
		wait_until(files, ARRAY_SIZE(files), NEVER);
		take_signals(loop);
		if (loop->interrupted)
			return false;
	}
	return read(fd, &byte, 1) == 1;
}

static void start_command(struct main_loop *loop)
{
	workload_release(loop->workload);
	if (loop->options->callers_command)
		(void)!write(STDOUT_FILENO, "", 1);
}

static void hand_over_notes(struct main_loop *loop, const struct periodic *periodic)
{
	if (!periodic || !loop->notes.size)
		return;
	notes_writer_add(periodic->context->notes_writer, &loop->notes);
	loop->notes.size = 0;
}

/* Whole lines only. */
static void take_callers_notes(struct main_loop *loop)
{
	for (char byte; read(STDIN_FILENO, &byte, 1) == 1;)
		bytes_append(&loop->notes, &byte, 1);
	while (loop->notes.size && loop->notes.data[loop->notes.size - 1] != '\n')
		loop->notes.size--;
}

void main_loop_run(struct main_loop *loop, int stop_request_fd, struct periodic *periodic)
{
	const id_list *pidfds = &loop->targets->pidfds;
	size_t count = POLLED_FIRST_PROCESS + pidfds->count;
	struct pollfd *files = xcalloc(count, sizeof(*files));
	struct pollfd *processes = files + POLLED_FIRST_PROCESS;
	int64_t now_ns = monotonic_ns(), duration_ns = loop->options->duration_ns;
	int64_t end_ns = duration_ns && duration_ns < NEVER - now_ns ? now_ns + duration_ns : NEVER;

	files[POLLED_SIGNALS] = (struct pollfd){ loop->signal_fd, POLLIN, 0 };
	files[POLLED_STOP_REQUEST] = (struct pollfd){ stop_request_fd, POLLIN, 0 };
	files[POLLED_CALLER] =
		(struct pollfd){ loop->options->callers_command ? STDIN_FILENO : -1, POLLIN, 0 };
	for (size_t i = 0; i < pidfds->count; i++)
		processes[i] = (struct pollfd){ pidfds->at[i], POLLIN, 0 };
	count_alive(loop, processes, 0);
	start_command(loop);
	for (bool is_told = false; !targets_ended(loop, processes) && !is_told;) {
		int64_t due_ns = periodic ? periodic_run(periodic) : NEVER;

		files[POLLED_PERIODIC] =
			(struct pollfd){ periodic ? periodic_wake_fd(periodic) : -1, POLLIN, 0 };
		hand_over_notes(loop, periodic);
		if (pidfds->count && pidfds->at[0] < 0)
			due_ns = MIN(due_ns, monotonic_ns() + LOOK_AT_TARGETS_NS);
		loop->timed_out = monotonic_ns() >= end_ns;
		if (loop->timed_out)
			break;
		wait_until(files, count, MIN(due_ns, end_ns));
		is_told = take_signals(loop) || files[POLLED_STOP_REQUEST].revents ||
			  files[POLLED_CALLER].revents;
	}
	if (files[POLLED_CALLER].revents)
		take_callers_notes(loop);
	free(files);
	if (loop->interrupted)
		await_command(loop, monotonic_ns() + COMMAND_GRACE_NS);
	forget_outlived_key(loop);
	if (loop->signal)
		note_add(&loop->notes, "interrupted", note_int(loop->signal_ns),
			 note_int(loop->signal));
	hand_over_notes(loop, periodic);
}

void main_loop_end_command(struct main_loop *loop)
{
	const struct workload *workload = loop->workload;

	if (!workload->released || !workload->pid || !loop->timed_out)
		return;
	kill(workload->pid, SIGTERM);
	await_command(loop, monotonic_ns() + COMMAND_GRACE_NS);
}

int main_loop_await_command(struct main_loop *loop)
{
	enum {
		KILLED_BY = 128
	};
	const struct workload *workload = loop->workload;

	if (!workload_reap(loop->workload))
		log_info("waiting for '%s' (process %d), which is no longer recorded",
			 workload->argv[0], workload->pid);
	await_command(loop, NEVER);
	if (WIFEXITED(workload->wait_status))
		return WEXITSTATUS(workload->wait_status);

	int signal = WTERMSIG(workload->wait_status);

	return loop->timed_out && signal == SIGTERM ? STATUS_OK : KILLED_BY + signal;
}
