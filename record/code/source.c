#include "record/code/source.h"

#include <errno.h>
#include <stdatomic.h>

#include "common/format/notes.h"
#include "common/log.h"
#include "record/bpf/output.h"
#include "record/code/ring.h"
#include "record/code/waiting.h"
#include "record/config/profiles.h"
#include "record/system/files.h"
#include "record/system/namespace.h"
#include "record/system/registers.h"

/* Of a CPU, for the looks at goroutines: of the light profile's budget, or else of its default. */
#define LOOKS_SHARE 0.4
#define USUAL_BUDGET 0.05
/* Work counts as stuck from this age on, and for that long afterwards. */
#define STUCK_FOR_LOOKS_NS (20 * NS_PER_MS)
#define STAYS_STUCK_NS (300 * NS_PER_MS)

enum {
	QUESTIONS_QUEUE = 1 << 20,
};

struct code {
	const struct source_context *context;
	char *absence; /* why nothing is recorded; NULL if all is well */
	struct program program;
	struct shared *shared;
	struct cpu_budget *budgets; /* by CPU */
	struct unwinder unwinder;
	struct channel questions;
	pthread_mutex_t questions_lock;
};

static void *create(const struct source_context *context)
{
	if (!(context->options->profiles.bits & profiles_with(PROFILE_USER_STACKS)))
		return NULL;

	struct code *self = xmalloc(sizeof(*self));

	*self = (struct code){ context, .questions.fd = -1,
			       .questions_lock = PTHREAD_MUTEX_INITIALIZER };
	return self;
}

static bool add_rings(struct code *self, const char *name, bool with_budget, ring_list *rings)
{
	const struct cpuset *cpus = self->context->recorded;
	size_t size = output_ring_size(cpus);

	cpuset_for_each(cpu, cpus) {
		struct cpu_budget *budget = with_budget ? &self->budgets[cpu] : NULL;
		struct ring *ring =
			code_ring_open(&self->program, &self->unwinder, name, cpu, size, budget);

		if (!ring)
			return false;
		*vector_push(rings) = ring;
	}
	return true;
}

static const char *const scheduler_hooks[] = { "lrec_switch", "lrec_waking", "lrec_resume",
					       "lrec_resume_old" };

/* The tracepoint came with Linux 6.15. The compiler may have renamed the function. */
static bool attach_to_scheduler(struct program *program)
{
	return program_attach(program, "lrec_switch") && program_attach(program, "lrec_waking") &&
	       (program_attach(program, "lrec_resume") ||
		program_attach_kprobe(program, "lrec_resume_old", "finish_task_switch.isra.0") ||
		program_attach_kprobe(program, "lrec_resume_old", "finish_task_switch"));
}

static char *attach(struct code *self)
{
	struct program *program = &self->program;

	if (!(self->shared = program_memory(program, ".bss")) ||
	    !(self->budgets = program_memory(program, "budgets")) ||
	    !program_attach(program, "lrec_fork") || !program_attach(program, "lrec_waiting"))
		return xasprintf("cannot attach lrec's BPF program (%s)", strerror(errno));
	self->shared->pid_namespace = own_pid_namespace();
	unwinder_add_plans(&self->unwinder, program_open_map(program, "plans"));
	self->shared->saved_words = SAVED_WORDS;
	self->shared->sp_at = SAVED_AT(REGISTER_SP);
	self->shared->pc_at = SAVED_AT(REGISTER_PC);
	self->shared->fp_at = SAVED_AT(REGISTER_FP);
	if (!attach_to_scheduler(program))
		return xstrdup("this kernel has neither kprobes nor the tracepoint sched_exit_tp");
	return NULL;
}

/* An event for each thread would reprogram the timer at every switch. */
static bool sample(struct code *self, int cpu)
{
	const struct perf_event_attr clock = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = NS_PER_S / SAMPLE_HZ,
		.disabled = true,
		.exclude_idle = true,
	};

	return program_attach_event(&self->program, "lrec_sample", perf_event_open_on(cpu, clock));
}

/* A target may map its code on a CPU that is not recorded. */
static bool watch_cpus(struct code *self)
{
	cpuset_for_each(cpu, self->context->online) {
		bool is_recorded = cpuset_has(self->context->recorded, cpu);

		self->budgets[cpu].is_recorded = is_recorded;
		if ((!unwinder_watch_cpu(&self->unwinder, cpu) ||
		     (is_recorded && !sample(self, cpu))) &&
		    errno != ENODEV)
			return false;
	}
	return true;
}

static void load(void *source)
{
	struct code *self = source;

	self->absence =
		self->context->targets->blindness
			? xstrdup("in this pid namespace, the kernel's ids lead to no process")
			: program_load(&self->program, PROGRAM_STACKS);
}

static char *set_up(struct code *self, ring_list *rings)
{
	char *failure = attach(self);
	size_t first = rings->count;

	if (failure)
		return failure;
	if (!add_rings(self, "waits", true, rings) || !add_rings(self, "samples", false, rings) ||
	    !watch_cpus(self))
		return xasprintf("the kernel refuses a perf event (%s)", strerror(errno));
	if (!code_ring_add_looks(rings->at[first], &self->unwinder) ||
	    !unwinder_add_channel(&self->unwinder, &self->questions, ARGUMENT_SOCKET,
				  QUESTIONS_QUEUE))
		return xasprintf("cannot make a socket (%s)", strerror(errno));
	return unwinder_start(&self->unwinder);
}

static bool open_rings(void *source, ring_list *rings)
{
	struct code *self = source;
	size_t others = rings->count;

	if (!self->absence)
		self->absence = set_up(self, rings);
	if (!self->absence)
		return true;
	log_warning("recording no user stacks, so verdicts will name no code: %s. '--user-stacks "
		    "none' hides this.",
		    self->absence);
	rings_close_from(rings, others);
	unwinder_close(&self->unwinder);
	program_close(&self->program);
	return true;
}

static bool takes_all(const struct code *self)
{
	return self->context->options->user_stacks == USER_STACKS_ALL;
}

static void describe(const void *source, struct bytes *header)
{
	const struct code *self = source;

	if (self->absence)
		note_add(header, "absent", note_text(self->absence));
	else
		note_add(header, "stacks", note_text(takes_all(self) ? "all" : "targets"),
			 note_int(NS_PER_S / SAMPLE_HZ), note_int(SHORTEST_WAIT_NS));
}

/* Returns the kernel's id of PID; or 0 if it was one already, or ended before its id was known. */
static int32_t make_exception(struct code *self, int32_t pid)
{
	int32_t id = kernel_id_of(self->context->targets->ids, pid);

	return id && wanted_except(&self->shared->wanted, (uint32_t)id) ? id : 0;
}

static void add_targets(void *source)
{
	struct code *self = source;

	if (self->absence || takes_all(self))
		return;

	id_list pids = targets_list_processes(self->context->targets);

	kernel_ids_update(self->context->targets->ids);
	pthread_mutex_lock(&self->questions_lock);
	for (size_t i = 0; i < pids.count; i++) {
		struct job job = { .kind = JOB_READ_MAPS, .pid = pids.at[i] };

		job.kernel_pid = make_exception(self, job.pid);
		if (job.kernel_pid)
			channel_send(&self->questions, job, NULL, 0);
	}
	pthread_mutex_unlock(&self->questions_lock);
	free(pids.at);
}

static bool start(void *source)
{
	struct code *self = source;
	double budget = self->context->options->overhead;

	if (self->absence)
		return true;
	self->unwinder.control->share = LOOKS_SHARE * (budget > 0 ? budget : USUAL_BUDGET);
	self->shared->wanted.is_all = takes_all(self);
	if (takes_all(self)) {
		kernel_ids_update(self->context->targets->ids);
		make_exception(self, self->context->targets->recorder);
		make_exception(self, self->unwinder.child.pid);
	}
	/* The second time finds the children of processes that forked during the first. */
	add_targets(self);
	add_targets(self);
	self->shared->wanted.start_ns = (uint64_t)monotonic_ns();
	return true;
}

static int64_t tend(void *source, int64_t now_ns)
{
	struct code *self = source;

	return self->absence ? INT64_MAX : unwinder_tend(&self->unwinder, now_ns);
}

static void note_unfinished(void *source, struct bytes *notes, address_list *addresses)
{
	struct code *self = source;

	(void)addresses;
	if (self->absence)
		return;
	pthread_mutex_lock(&self->questions_lock);
	note_waiting_threads(&self->program, &self->questions, notes);
	pthread_mutex_unlock(&self->questions_lock);
}

/* The slots are stale after a pause, so every wait is then taken to begin with the window. */
static void shed(void *source, unsigned parts, bool is_shed)
{
	struct code *self = source;

	if (self->absence || !(parts & DETAIL_SCHEDULER))
		return;
	if (is_shed) {
		self->shared->wanted.start_ns = 0;
		for (size_t i = 0; i < ARRAY_SIZE(scheduler_hooks); i++)
			program_detach(&self->program, scheduler_hooks[i]);
		program_detach(&self->program, "lrec_sample");
		memset(self->shared->threads, 0, sizeof(self->shared->threads));
		return;
	}
	attach_to_scheduler(&self->program);
	cpuset_for_each(cpu, self->context->recorded)
		sample(self, cpu);
	self->shared->wanted.start_ns = (uint64_t)monotonic_ns();
}

static void count(void *source, int cpu, struct event_counts *counts)
{
	const struct code *self = source;

	if (!self->absence)
		counts->user_stacks = (int64_t)self->budgets[cpu].stacks;
}

static int64_t poll_targets(void *source, int64_t stuck_ns)
{
	struct code *self = source;

	if (self->absence)
		return 0;
	if (stuck_ns >= STUCK_FOR_LOOKS_NS)
		self->unwinder.control->stuck_until_ns = monotonic_ns() + STAYS_STUCK_NS;
	return MIN(MAX(atomic_exchange(&self->unwinder.control->spent_ns, 0), 0), NS_PER_S);
}

static void stop(void *source)
{
	struct code *self = source;

	if (!self->absence && self->shared)
		self->shared->wanted.start_ns = 0;
	if (self->unwinder.control)
		self->unwinder.control->share = 0;
}

static void close_source(void *source, bool rings_in_use)
{
	struct code *self = source;

	if (rings_in_use)
		return;
	close_fd(&self->questions.fd);
	unwinder_close(&self->unwinder);
	program_close(&self->program);
	free(self->absence);
	free(self);
}

const struct source code_source = {
	.name = "code",
	.create = create,
	.load = load,
	.open_rings = open_rings,
	.describe = describe,
	.start = start,
	.add_targets = add_targets,
	.tend = tend,
	.note_unfinished = note_unfinished,
	.shed = shed,
	.count = count,
	.poll = poll_targets,
	.stop = stop,
	.close = close_source,
};
