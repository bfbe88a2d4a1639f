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
#define LOOK_AT_TARGETS_NS (100 * NS_PER_MS) /* where they have no pidfd */

enum polled_file {
	POLLED_SIGNALS,
	POLLED_STOP_REQUEST,
	POLLED_FIRST_PROCESS,
};

bool main_loop_init(struct main_loop *loop, struct workload *workload,
		    const struct targets *targets)
{
	struct sigaction hangup;
	sigset_t handled;

	*loop = (struct main_loop){ .snapshot_fd = -1, .workload = workload, .targets = targets };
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
	loop->signal_fd = signalfd(-1, &handled, SFD_CLOEXEC | SFD_NONBLOCK);

	/* A file size limit is then a write error like any other. */
	sigaddset(&handled, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &handled, &loop->original_mask);
	return loop->signal_fd >= 0 || fail("cannot make a signalfd: %s", strerror(errno));
}

void main_loop_destroy(struct main_loop *loop)
{
	close_fd(&loop->signal_fd);
}

static void wait_until(struct pollfd *files, size_t count, int64_t deadline_ns)
{
	int64_t left_ns = MAX(deadline_ns - monotonic_ns(), 0);
	struct timespec left = { (time_t)(left_ns / NS_PER_S), (long)(left_ns % NS_PER_S) };

	ppoll(files, count, deadline_ns == NEVER ? NULL : &left, NULL);
}

#define note_for(loop, kind, ...)                                                                  \
	add_note(loop, kind, (const struct note_field[]){ __VA_ARGS__, { .type = NOTE_END } })

static void add_note(const struct main_loop *loop, const char *kind,
		     const struct note_field *fields)
{
	struct bytes notes = { 0 };

	note_add_fields(&notes, kind, fields);
	if (loop->notes_writer)
		notes_writer_add(loop->notes_writer, &notes);
	bytes_free(&notes);
}

static bool reap_command(const struct main_loop *loop)
{
	struct workload *workload = loop->workload;

	if (workload->pid && workload_reap(workload))
		note_for(loop, "target_end", note_int(monotonic_ns()),
			 note_int(loop->targets->command), note_int(workload->wait_status));
	return !workload->pid;
}

/* True if one of them asks for the end. COMMAND gets them too, unless the terminal saw to that. */
static bool take_signals(struct main_loop *loop)
{
	pid_t command = loop->workload->pid;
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
		end |= number != SIGCHLD;
		if (number == SIGCHLD || number == SIGPIPE)
			continue;
		if (!loop->interrupted)
			note_for(loop, "interrupted", note_int(monotonic_ns()), note_int(number));
		loop->interrupted = true;
		if (command && !(number == SIGINT && info.ssi_code == SI_KERNEL))
			kill(command, number);
	}
	return end;
}

/* Of the -p processes. One that has ended is noted with TIME_NS, and no longer polled. */
static size_t count_alive(const struct main_loop *loop, struct pollfd *processes, int64_t time_ns)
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
		note_for(loop, "target_end", note_int(time_ns), note_int(pid),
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

void main_loop_run(struct main_loop *loop, int64_t duration_ns, int stop_request_fd,
		   struct periodic *periodic)
{
	const id_list *pidfds = &loop->targets->pidfds;
	size_t count = POLLED_FIRST_PROCESS + pidfds->count;
	struct pollfd *files = xcalloc(count, sizeof(*files));
	int64_t now_ns = monotonic_ns();
	int64_t end_ns = duration_ns && duration_ns < NEVER - now_ns ? now_ns + duration_ns : NEVER;

	files[POLLED_SIGNALS] = (struct pollfd){ loop->signal_fd, POLLIN, 0 };
	files[POLLED_STOP_REQUEST] = (struct pollfd){ stop_request_fd, POLLIN, 0 };
	for (size_t i = 0; i < pidfds->count; i++)
		files[POLLED_FIRST_PROCESS + i] = (struct pollfd){ pidfds->at[i], POLLIN, 0 };
	loop->notes_writer = periodic->context->notes_writer;
	count_alive(loop, files + POLLED_FIRST_PROCESS, 0);
	if (loop->workload->pid)
		note_for(loop, "command_start", note_int(now_ns));
	workload_release(loop->workload);
	for (bool is_told = false;
	     !targets_ended(loop, files + POLLED_FIRST_PROCESS) && !is_told;) {
		int64_t due_ns = periodic_run(periodic);

		if (pidfds->count && pidfds->at[0] < 0)
			due_ns = MIN(due_ns, monotonic_ns() + LOOK_AT_TARGETS_NS);
		loop->timed_out = monotonic_ns() >= end_ns;
		if (loop->timed_out)
			break;
		wait_until(files, count, MIN(due_ns, end_ns));
		is_told = take_signals(loop) || files[POLLED_STOP_REQUEST].revents;
	}
	free(files);
	if (loop->interrupted)
		await_command(loop, monotonic_ns() + COMMAND_GRACE_NS);
	loop->notes_writer = NULL;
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
