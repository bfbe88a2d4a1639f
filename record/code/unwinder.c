#include "record/code/unwinder.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/log.h"
#include "record/unwind/suspects.h"

#define RESTART_EVERY_NS (250 * NS_PER_MS)
#define WARN_EVERY_NS (600 * NS_PER_S)

static void add_argument(struct unwinder *unwinder, char letter, int fd)
{
	*vector_push(&unwinder->arguments) = (struct unwinder_argument){ letter, fd };
}

bool unwinder_add_channel(struct unwinder *unwinder, struct channel *channel, size_t queue_size)
{
	int ends[2], size = (int)queue_size;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++)
		if (setsockopt(ends[i], SOL_SOCKET, SO_SNDBUFFORCE, &size, sizeof(size)) < 0)
			setsockopt(ends[i], SOL_SOCKET, SO_SNDBUF, &size, sizeof(size));
	*channel = (struct channel){ .fd = ends[0] };
	add_argument(unwinder, ARGUMENT_SOCKET, ends[1]);
	return true;
}

/* The ring is mapped here too, since the kernel drops what it has no ring for. */
bool unwinder_watch_cpu(struct unwinder *unwinder, int cpu)
{
	int fd = perf_event_open_on(cpu, (struct perf_event_attr){
						 .type = PERF_TYPE_SOFTWARE,
						 .config = PERF_COUNT_SW_DUMMY,
						 .sample_type = PERF_SAMPLE_TIME,
						 .sample_id_all = true,
						 .mmap = true,
						 .mmap2 = true,
						 .comm = true,
						 .comm_exec = true,
						 .task = true,
						 .watermark = true,
						 .wakeup_watermark = MAPPINGS_RING_SIZE / 8,
					 });

	return perf_ring_map(vector_push(&unwinder->mappings), fd, MAPPINGS_RING_SIZE);
}

static int spawn(struct unwinder *unwinder)
{
	size_t count = unwinder->arguments.count;
	char **argv = xcalloc(count + 2, sizeof(*argv));
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;

	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
	posix_spawn_file_actions_init(&actions);
	/* A bare root may have no /dev/null. */
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		posix_spawn_file_actions_addopen(&actions, fd, "/", O_RDONLY, 0);
	argv[0] = xstrdup(UNWINDER_NAME);
	for (size_t i = 0; i < count; i++) {
		struct unwinder_argument argument = unwinder->arguments.at[i];

		argv[i + 1] = xasprintf("%c%d", argument.letter, argument.fd);
		posix_spawn_file_actions_adddup2(&actions, argument.fd, argument.fd);
	}

	int error =
		posix_spawn(&unwinder->pid, "/proc/self/exe", &actions, &attributes, argv, environ);

	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	for (size_t i = 0; i <= count; i++)
		free(argv[i]);
	free(argv);
	unwinder->pid = error ? 0 : unwinder->pid;
	unwinder->started_ns = monotonic_ns();
	return error;
}

bool unwinder_start(struct unwinder *unwinder)
{
	int fd = memfd_create("lrec-suspects", MFD_CLOEXEC);

	if (fd < 0)
		return false;
	add_argument(unwinder, ARGUMENT_SUSPECTS, fd);
	for (size_t i = 0; i < unwinder->mappings.count; i++)
		if (unwinder->mappings.at[i].page)
			add_argument(unwinder, ARGUMENT_MAPPINGS, unwinder->mappings.at[i].fd);
	return ftruncate(fd, sizeof(struct suspects)) == 0 && !(errno = spawn(unwinder));
}

int64_t unwinder_tend(struct unwinder *unwinder, int64_t now_ns)
{
	int status = 0;

	if (unwinder->pid && waitpid(unwinder->pid, &status, WNOHANG) == 0)
		return INT64_MAX;
	if (unwinder->pid &&
	    (!unwinder->warned_ns || now_ns - unwinder->warned_ns > WARN_EVERY_NS)) {
		unwinder->warned_ns = now_ns;
		log_warning("the process that unwinds user stacks %s. Another takes its place, and "
			    "does without the file that it was reading, if any.",
			    WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM ? "hung"
									       : "has died");
	}
	unwinder->pid = 0;
	if (now_ns - unwinder->started_ns >= RESTART_EVERY_NS && spawn(unwinder) == 0)
		return INT64_MAX;
	return unwinder->started_ns + RESTART_EVERY_NS;
}

/* It is not waited for long, since it may be stuck on a dead disk. */
void unwinder_close(struct unwinder *unwinder)
{
	if (unwinder->pid)
		kill(unwinder->pid, SIGKILL);
	for (size_t i = 0; i < unwinder->arguments.count; i++)
		if (unwinder->arguments.at[i].letter != ARGUMENT_MAPPINGS)
			close(unwinder->arguments.at[i].fd);
	for (size_t i = 0; i < unwinder->mappings.count; i++)
		perf_ring_close(&unwinder->mappings.at[i]);
	for (int tries = 0; unwinder->pid && tries < 100 && !waitpid(unwinder->pid, NULL, WNOHANG);
	     tries++)
		usleep(2000);
	free(unwinder->arguments.at);
	free(unwinder->mappings.at);
	*unwinder = (struct unwinder){ 0 };
}

bool channel_send(struct channel *channel, struct job job, const void *body, size_t size)
{
	struct iovec parts[] = { { &job, sizeof(job) }, { (void *)body, size } };

	job.sequence = channel->sent + 1;
	if (sendmsg(channel->fd, &(struct msghdr){ .msg_iov = parts, .msg_iovlen = 2 },
		    MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
		return false;
	channel->sent += job.kind != JOB_READ_MAPS;
	return true;
}

bool channel_receive(struct channel *channel, int64_t deadline_ns, struct job *job,
		     struct bytes *text)
{
	if (!channel_is_waiting(channel))
		return false;

	int64_t left_ns = deadline_ns ? deadline_ns - monotonic_ns() : 0;

	if (left_ns > 0)
		poll(&(struct pollfd){ channel->fd, POLLIN, 0 }, 1, (int)(left_ns / NS_PER_MS));
	text->size = 0;

	struct iovec parts[] = { { job, sizeof(*job) },
				 { bytes_extend(text, LARGEST_ANSWER), LARGEST_ANSWER } };
	ssize_t size = recvmsg(channel->fd, &(struct msghdr){ .msg_iov = parts, .msg_iovlen = 2 },
			       MSG_DONTWAIT);

	if (size < (ssize_t)sizeof(*job) || job->sequence <= channel->answered ||
	    job->sequence > channel->sent)
		return false;
	text->size = (size_t)size - sizeof(*job);
	if (text->size && text->data[text->size - 1] != '\n')
		text->size = 0;
	channel->answered = job->sequence;
	return true;
}

bool channel_ask(struct channel *channel, struct job job, const void *body, size_t size,
		 int64_t deadline_ns, struct bytes *answer)
{
	if (monotonic_ns() >= deadline_ns || !channel_send(channel, job, body, size))
		return false;
	/* An earlier question that was given up on may be answered first. */
	while (channel_receive(channel, deadline_ns, &job, answer))
		if (!channel_is_waiting(channel))
			return true;
	return false;
}
