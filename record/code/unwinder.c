#include "record/code/unwinder.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/log.h"
#include "record/system/files.h"
#include "record/unwind/suspects.h"

#define RESTART_EVERY_NS (250 * NS_PER_MS)
#define WARN_EVERY_NS (600 * NS_PER_S)

static void add_argument(struct unwinder *unwinder, char letter, int fd)
{
	*vector_push(&unwinder->arguments) = (struct unwinder_argument){ letter, fd };
}

bool unwinder_add_channel(struct unwinder *unwinder, struct channel *channel, char letter,
			  size_t queue_size)
{
	int ends[2], size = (int)queue_size;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++)
		if (setsockopt(ends[i], SOL_SOCKET, SO_SNDBUFFORCE, &size, sizeof(size)) < 0)
			setsockopt(ends[i], SOL_SOCKET, SO_SNDBUF, &size, sizeof(size));
	*channel = (struct channel){ .fd = ends[0] };
	add_argument(unwinder, letter, ends[1]);
	return true;
}

void unwinder_add_plans(struct unwinder *unwinder, int fd)
{
	add_argument(unwinder, ARGUMENT_PLANS, fd);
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

static bool spawn(struct unwinder *unwinder)
{
	size_t count = unwinder->arguments.count;
	char **argv = xcalloc(count + 2, sizeof(*argv));
	int *fds = xcalloc(count, sizeof(*fds));

	argv[0] = xstrdup(UNWINDER_NAME);
	for (size_t i = 0; i < count; i++) {
		fds[i] = unwinder->arguments.at[i].fd;
		argv[i + 1] = xasprintf("%c%d", unwinder->arguments.at[i].letter, fds[i]);
	}

	bool runs = child_spawn(&unwinder->child, argv, fds, count);

	for (size_t i = 0; i <= count; i++)
		free(argv[i]);
	free(argv);
	free(fds);
	unwinder->started_ns = monotonic_ns();
	return runs;
}

/* Returns its descriptor, or -1. */
static int add_memory(struct unwinder *unwinder, char letter, size_t size)
{
	int fd = memfd_create("lrec", MFD_CLOEXEC);

	if (fd < 0)
		return -1;
	add_argument(unwinder, letter, fd);
	return ftruncate(fd, (off_t)size) < 0 ? -1 : fd;
}

char *unwinder_start(struct unwinder *unwinder)
{
	int control = add_memory(unwinder, ARGUMENT_CONTROL, sizeof(struct look_control));

	for (size_t i = 0; i < unwinder->mappings.count; i++)
		if (unwinder->mappings.at[i].page)
			add_argument(unwinder, ARGUMENT_MAPPINGS, unwinder->mappings.at[i].fd);
	if (control < 0 ||
	    !(unwinder->control = map_shared(control, sizeof(struct look_control))) ||
	    add_memory(unwinder, ARGUMENT_SUSPECTS, sizeof(struct suspects)) < 0 ||
	    !spawn(unwinder))
		return xasprintf("cannot start the unwinder (%s)", strerror(errno));

	int error = child_await_sandbox(&unwinder->child, monotonic_ns() + UNWINDER_PATIENCE_NS);

	return error ? xasprintf("the unwinder cannot enter its sandbox (%s), which takes a kernel "
				 "that allows seccomp filters",
				 strerror(error))
		     : NULL;
}

int64_t unwinder_tend(struct unwinder *unwinder, int64_t now_ns)
{
	bool ran = unwinder->child.pid;
	int status = 0;

	if (!child_has_ended(&unwinder->child, &status))
		return INT64_MAX;
	if (ran && (!unwinder->warned_ns || now_ns - unwinder->warned_ns > WARN_EVERY_NS)) {
		unwinder->warned_ns = now_ns;
		log_warning("the process that unwinds user stacks %s. Another takes its place, and "
			    "does without the file that it was reading, if any.",
			    WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM ? "hung"
									       : "has died");
	}
	if (now_ns - unwinder->started_ns >= RESTART_EVERY_NS && spawn(unwinder))
		return INT64_MAX;
	return unwinder->started_ns + RESTART_EVERY_NS;
}

void unwinder_close(struct unwinder *unwinder)
{
	child_stop(&unwinder->child);
	for (size_t i = 0; i < unwinder->arguments.count; i++)
		if (unwinder->arguments.at[i].letter != ARGUMENT_MAPPINGS)
			close(unwinder->arguments.at[i].fd);
	for (size_t i = 0; i < unwinder->mappings.count; i++)
		perf_ring_close(&unwinder->mappings.at[i]);
	if (unwinder->control)
		munmap(unwinder->control, sizeof(struct look_control));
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

bool channel_take(struct channel *channel, struct job *job, struct bytes *text)
{
	text->size = 0;

	struct iovec parts[] = { { job, sizeof(*job) },
				 { bytes_extend(text, LARGEST_ANSWER), LARGEST_ANSWER } };
	ssize_t size = recvmsg(channel->fd, &(struct msghdr){ .msg_iov = parts, .msg_iovlen = 2 },
			       MSG_DONTWAIT);

	text->size = (size_t)MAX(size - (ssize_t)sizeof(*job), 0);
	if (text->size && text->data[text->size - 1] != '\n')
		text->size = 0;
	return size >= (ssize_t)sizeof(*job);
}

bool channel_receive(struct channel *channel, int64_t deadline_ns, struct job *job,
		     struct bytes *text)
{
	if (!channel_is_waiting(channel))
		return false;
	if (deadline_ns)
		await_message(channel->fd, deadline_ns);
	if (!channel_take(channel, job, text) || job->sequence <= channel->answered ||
	    job->sequence > channel->sent)
		return false;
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
