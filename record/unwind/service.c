#include "record/unwind/service.h"

#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/child.h"
#include "common/reorder_buffer.h"
#include "record/system/cpu_time.h"
#include "record/system/files.h"
#include "record/system/perf_ring.h"
#include "record/system/registers.h"
#include "record/unwind/go/looks.h"
#include "record/unwind/target.h"
#include "record/unwind/walk.h"

#define EXPIRE_EVERY_NS NS_PER_S

enum {
	HANG_SECONDS = 5,
	JOBS_PER_TURN = 16,
};

struct service {
	struct stack_walker walker;
	VECTOR(struct pollfd) files; /* sockets, then rings */
	size_t socket_count;
	VECTOR(struct perf_ring) rings;
	int64_t mappings_ns; /* all earlier records were taken */
	struct reorder_buffer mappings;
	struct stack_copy copy;
	struct bytes answer;
	struct looks looks;
};

static void take_mapping(void *spaces, int64_t time_ns, const void *record, size_t size)
{
	(void)time_ns;
	(void)size;
	address_spaces_take(spaces, record);
}

/* One that comes meanwhile is deferred: an earlier one may just have been missed on another CPU. */
static void take_mappings(struct service *self)
{
	const struct perf_event_header *record;

	self->mappings_ns = monotonic_ns();
	for (size_t i = 0; i < self->rings.count; i++)
		while ((record = perf_ring_next(&self->rings.at[i])))
			reorder_buffer_add(&self->mappings, mapping_record_time(record), record,
					   record->size);
	reorder_buffer_release(&self->mappings, self->mappings_ns + 1, take_mapping,
			       &self->walker.spaces);
}

static void read_stack_in_place(struct service *self)
{
	struct stack_copy *copy = &self->copy;

	copy->stack_address = copy->thread.registers[SAVED_AT(REGISTER_SP)];
	copy->stack_size = copy->script_size = copy->kernel_depth = copy->link_count = 0;
	copy->copying_ns = copy->witnesses_size = 0;
	if (!suspects_admit(self->walker.binaries.suspects, (uint64_t)copy->thread.pid))
		return;
	copy->stack_size = (uint32_t)memory_read(copy->thread.local_tid, copy->stack, STACK_BYTES,
						 copy->stack_address);
	target_choose(copy->thread.local_tid);
	interpreters_copy(copy);
}

/* A stack of a run-time system costs far more than other events, so it is charged on its own. */
static void unwind(struct service *self)
{
	const struct stack_copy *copy = &self->copy;
	bool is_charged = copy->script_size || copy->witnesses_size;
	int64_t before_ns = is_charged ? time_by(CLOCK_THREAD_CPUTIME_ID) : 0;

	walk_stack(&self->walker, copy, &self->answer);
	if (is_charged)
		self->looks.control->spent_ns +=
			time_by(CLOCK_THREAD_CPUTIME_ID) - before_ns + copy->copying_ns;
}

static void do_job(struct service *self, const struct job *job)
{
	struct stack_walker *walker = &self->walker;

	if (job->time_ns >= self->mappings_ns || job->kind != JOB_UNWIND)
		take_mappings(self);
	if (job->kind == JOB_NAME_JIT) {
		stack_walker_note_late_names(walker, &self->answer);
	} else if (job->kind == JOB_UNWIND) {
		if (self->copy.thread.role == STACK_WAITING)
			read_stack_in_place(self);
		unwind(self);
		looks_consider(&self->looks, self->copy.thread.pid, self->copy.thread.kernel_pid,
			       self->mappings_ns);
	} else if (suspects_admit(walker->binaries.suspects, (uint64_t)job->pid)) {
		stack_walker_prepare(walker, job->pid, self->mappings_ns);
		looks_consider(&self->looks, job->pid, job->kernel_pid, self->mappings_ns);
	}
	walker->binaries.suspects->current = 0;
}

/* False if there was no job. */
static bool serve_job(struct service *self, int fd)
{
	struct job job;
	struct iovec parts[] = { { &job, sizeof(job) }, { &self->copy, sizeof(self->copy) } };
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts) };

	if (recvmsg(fd, &message, MSG_DONTWAIT) < (ssize_t)sizeof(job))
		return false;
	self->answer.size = 0;
	do_job(self, &job);
	parts[1] = (struct iovec){ self->answer.data, self->answer.size };
	if (job.kind != JOB_READ_MAPS)
		sendmsg(fd, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
	return true;
}

/* False once the recorder has gone. */
static bool serve_sockets(struct service *self)
{
	for (size_t i = 0; i < self->socket_count; i++) {
		const struct pollfd *file = &self->files.at[i];

		if (file->revents & ~POLLIN)
			return false;
		if (!file->revents)
			continue;
		alarm(HANG_SECONDS);
		for (int jobs = 0; jobs < JOBS_PER_TURN && serve_job(self, file->fd); jobs++)
			;
		alarm(0);
	}
	return true;
}

static bool take_argument(struct service *self, const char *argument)
{
	int fd = *argument ? (int)strtol(argument + 1, NULL, 10) : -1;

	if (*argument == ARGUMENT_SUSPECTS)
		return (self->walker.binaries.suspects = map_shared(fd, sizeof(struct suspects)));
	if (*argument == ARGUMENT_CONTROL)
		return (self->looks.control = map_shared(fd, sizeof(struct look_control)));
	if (*argument == ARGUMENT_GOROUTINES)
		return (self->looks.fd = fd) >= 0;
	if (*argument == ARGUMENT_PLANS)
		return (self->walker.vms.plans = map_shared(fd, VM_PLANS * sizeof(struct vm_plan)));
	*vector_push(&self->files) = (struct pollfd){ fd, POLLIN, 0 };
	self->socket_count += *argument == ARGUMENT_SOCKET;
	return *argument == ARGUMENT_SOCKET ||
	       perf_ring_map(vector_push(&self->rings), fd, MAPPINGS_RING_SIZE);
}

/* It takes no CPU from a thread by waking up. */
static bool settle_in(void)
{
	sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){ 0 });
	signal(SIGALRM, SIG_DFL);
	return child_confine(UNWINDER_NAME);
}

/* Returns how long to wait for a job. */
static int tend_looks(struct service *self)
{
	if (!self->looks.processes.count)
		return -1;
	alarm(HANG_SECONDS);

	int pause_ms = looks_tend(&self->looks, self->mappings_ns);

	alarm(0);
	return pause_ms;
}

static void serve(struct service *self)
{
	int64_t expire_ns = 0;

	suspects_blame(self->walker.binaries.suspects);
	do {
		take_mappings(self);
		if (self->mappings_ns >= expire_ns) {
			stack_walker_expire(&self->walker, self->mappings_ns);
			expire_ns = self->mappings_ns + EXPIRE_EVERY_NS;
		}
		poll(self->files.at, self->files.count, tend_looks(self));
	} while (serve_sockets(self));
}

/* Nothing is freed, since the process ends. */
int unwinder_serve(int argc, char **argv)
{
	static struct service self;

	self.looks.walker = &self.walker;
	for (int i = 1; i < argc; i++)
		if (!take_argument(&self, argv[i]))
			return STATUS_FAILED;
	if (!self.socket_count || !self.walker.binaries.suspects || !self.looks.control)
		return STATUS_USAGE;
	if (!settle_in())
		return STATUS_FAILED;
	serve(&self);
	return STATUS_OK;
}
