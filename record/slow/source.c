#include "record/slow/source.h"

#include <errno.h>
#include <sys/stat.h>

#include "common/format/notes.h"
#include "common/log.h"
#include "record/config/profiles.h"
#include "record/slow/call_hooks.h"
#include "record/slow/call_kinds.h"
#include "record/slow/formats.h"
#include "record/slow/ring.h"

#define LEAST_LOWERED_NS (50 * NS_PER_US)

static const struct thresholds usual = {
	.sleep_ns = NS_PER_MS,
	.irq_ns = 100 * NS_PER_US,
	.call_ns = NS_PER_MS,
	.work_ns = 2 * NS_PER_MS,
	.idle_ns = 10 * NS_PER_MS,
};

struct slow {
	const struct source_context *context;
	struct thresholds least;
	bool takes_stacks, takes_timers;
	char *absence; /* why nothing is recorded; NULL if all is well */
	struct program program;
	struct slow_shared *shared;
	struct call_hooks call_hooks;
};

static void lower(__u64 *least_ns, int64_t to_ns)
{
	*least_ns = MIN(*least_ns, (uint64_t)MAX(to_ns, LEAST_LOWERED_NS));
}

/* A trigger must see all that could fire it. */
static void heed_trigger(struct thresholds *least, const struct trigger *trigger)
{
	if (trigger->kind == TRIGGER_SLEEP)
		lower(&least->sleep_ns, trigger->least_ns);
	if (trigger->kind == TRIGGER_IO)
		lower(&least->call_ns, trigger->least_ns);
	if (trigger->kind == TRIGGER_REQUEST && trigger->outgoing)
		lower(&least->work_ns, trigger->least_ns);
	else if (trigger->kind == TRIGGER_REQUEST || trigger->kind == TRIGGER_IO)
		lower(&least->idle_ns, trigger->least_ns);
}

/* What another profile records whole is not taken a second time. */
static void *create(const struct source_context *context)
{
	const struct record_options *options = context->options;
	unsigned chosen = options->profiles.bits;

	if (!(chosen & profiles_with(PROFILE_SLOW)))
		return NULL;

	struct slow *self = xmalloc(sizeof(*self));

	*self = (struct slow){ context, usual, .takes_stacks = !profiles_have(chosen, "stacks"),
			       .takes_timers = !profiles_have(chosen, "timer") };
	for (size_t i = 0; i < options->triggers.count; i++)
		heed_trigger(&self->least, &options->triggers.at[i]);
	if (profiles_have(chosen, "irq"))
		self->least.irq_ns = 0;
	if (!has_target(options) || profiles_have(chosen, "io") ||
	    profiles_have(chosen, "syscalls"))
		self->least.call_ns = self->least.work_ns = self->least.idle_ns = 0;
	return self;
}

/* The ends of things come first, so that nothing is seen to begin and never to end. */
static bool attach(struct slow *self)
{
	static const char *const always[] = { "lrec_slow_waking", "lrec_slow_switch",
					      "lrec_softirq_end", "lrec_softirq",
					      "lrec_irq_end",     "lrec_irq",
					      "lrec_own_packet",  "lrec_unfinished" };
	static const char *const for_calls[] = { "lrec_slow_fork", "lrec_slow_exit",
						 "lrec_retransmit" };
	struct program *program = &self->program;
	bool ok = (self->shared = program_memory(program, ".bss"));

	for (size_t i = 0; i < ARRAY_SIZE(always); i++)
		ok = ok && program_attach(program, always[i]);
	if (self->takes_timers)
		ok = ok && program_attach(program, "lrec_timer_end") &&
		     program_attach(program, "lrec_timer");
	if (!self->least.call_ns)
		return ok;
	for (size_t i = 0; i < ARRAY_SIZE(for_calls); i++)
		ok = ok && program_attach(program, for_calls[i]);
	return ok && call_hooks_attach(&self->call_hooks, program, self->shared) &&
	       (program_attach(program, "lrec_data_ready") ||
		program_attach(program, "lrec_tcp_segment"));
}

static bool add_rings(struct slow *self, ring_list *rings)
{
	const struct cpuset *cpus = self->context->recorded;
	bool counts = self->least.call_ns;

	cpuset_for_each(cpu, cpus) {
		struct ring *ring =
			slow_ring_open(&self->program, cpu, output_ring_size(cpus),
				       counts ? histograms_new(&self->shared->histograms) : NULL);

		if (!ring)
			return false;
		*vector_push(rings) = ring;
		counts = false;
	}
	return true;
}

static bool open_rings(void *source, ring_list *rings)
{
	struct slow *self = source;
	size_t others = rings->count;

	self->absence = program_load(&self->program, PROGRAM_SLOW);
	if (!self->absence && attach(self) && add_rings(self, rings))
		return true;
	if (!self->absence)
		self->absence = xasprintf("cannot attach lrec's BPF program (%s)", strerror(errno));
	log_warning("the light profile gives up requests, system calls, interrupts, timers, and "
		    "the reasons "
		    "for ordinary sleeps: %s. The default profiles record those without BPF.",
		    self->absence);
	rings_close_from(rings, others);
	program_close(&self->program);
	self->shared = NULL;
	return true;
}

static void describe(const void *source, struct bytes *header)
{
	const struct slow *self = source;
	const struct thresholds *least = &self->least;

	if (self->absence) {
		note_add(header, "absent", note_text(self->absence), note_int(self->takes_stacks));
		return;
	}
	note_add(header, "least", note_int(self->takes_stacks ? (int64_t)least->sleep_ns : 0),
		 note_int((int64_t)least->irq_ns), note_int((int64_t)least->call_ns),
		 note_int((int64_t)least->work_ns), note_int((int64_t)least->idle_ns));
	slow_note_formats(self->takes_stacks, least->irq_ns, self->takes_timers, least->call_ns,
			  header);
}

static void add_targets(void *source)
{
	struct slow *self = source;

	if (!self->shared || !self->least.call_ns)
		return;

	id_list pids = targets_list_processes(self->context->targets);

	for (size_t i = 0; i < pids.count; i++)
		wanted_except(&self->shared->wanted, (uint32_t)pids.at[i]);
	free(pids.at);
}

static bool start(void *source)
{
	struct slow *self = source;

	if (!self->shared)
		return true;
	self->shared->least = self->least;
	self->shared->takes_stacks = self->takes_stacks;
	call_kinds_fill(self->shared);
	/* The second time finds the children of processes that forked during the first. */
	add_targets(self);
	add_targets(self);
	self->shared->wanted.start_ns = (uint64_t)monotonic_ns();
	return true;
}

static int64_t tend(void *source, int64_t now_ns)
{
	struct slow *self = source;

	return self->shared ? call_hooks_tend(&self->call_hooks, now_ns) : INT64_MAX;
}

static void note_event(const struct slow_header *event, struct bytes *notes)
{
	struct bytes hex = { 0 };

	for (size_t i = SLOW_PAYLOAD_START; i < event->size; i++) {
		uint8_t byte = ((const uint8_t *)event)[i];

		bytes_append(
			&hex,
			(char[]){ "0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15] },
			2);
	}
	note_add(notes, "unfinished", note_int(monotonic_ns()), note_int((int64_t)event->time_ns),
		 note_text(bytes_text(&hex)));
	bytes_free(&hex);
}

/* While calls are inferred, the closing of a Unix socket, or of one that was reset, goes unseen. */
static bool is_open(const struct slow *self, const struct socket_state *state)
{
	char path[64];
	struct stat status;

	if (!self->shared->hooked_until_ns)
		return true;
	if (self->context->targets->in_namespace)
		return state->is_tcp;
	snprintf(path, sizeof(path), "/proc/%d/fd/%d", state->request.header.tid, state->fd);
	return stat(path, &status) == 0 && status.st_ino == state->inode;
}

/* One that has its answer is ended by the thread's next call, which an idle thread has made. */
static void note_open_requests(const struct slow *self, struct bytes *notes)
{
	struct bytes states = { 0 };
	uint64_t now_ns = (uint64_t)monotonic_ns();

	program_list(&self->program, "sockets", &states);
	for (size_t offset = 0; offset < states.size; offset += sizeof(struct socket_state)) {
		struct socket_state *state = (struct socket_state *)(states.data + offset);
		struct slow_request *request = &state->request;

		if (!request->since || state->first_write_ns ||
		    request->since + self->least.work_ns > now_ns || !is_open(self, state))
			continue;
		request->header =
			(struct slow_header){ request->since, sizeof(*request), .id = SLOW_REQUEST,
					      .tid = request->header.tid };
		request->outcome = SLOW_UNFINISHED;
		request->polls = request->reads = 0;
		note_event(&request->header, notes);
	}
	bytes_free(&states);
}

static void note_unfinished(void *source, struct bytes *notes, address_list *addresses)
{
	struct slow *self = source;
	struct bytes events = { 0 };

	if (!self->shared)
		return;
	program_iterate(&self->program, &events);
	for (const uint8_t *at = events.data; at < events.data + events.size;
	     at += ((const struct slow_header *)at)->size) {
		note_event((const struct slow_header *)at, notes);
		slow_stack_addresses((const struct slow_stack *)at, addresses);
	}
	if (self->least.call_ns)
		note_open_requests(self, notes);
	bytes_free(&events);
}

static void stop(void *source)
{
	struct slow *self = source;

	if (self->shared)
		self->shared->wanted.start_ns = 0;
}

static void close_source(void *source, bool rings_in_use)
{
	struct slow *self = source;

	if (rings_in_use)
		return;
	program_close(&self->program);
	call_hooks_free(&self->call_hooks);
	free(self->absence);
	free(self);
}

const struct source slow_source = {
	.name = "slow",
	.create = create,
	.open_rings = open_rings,
	.describe = describe,
	.start = start,
	.add_targets = add_targets,
	.tend = tend,
	.note_unfinished = note_unfinished,
	.stop = stop,
	.close = close_source,
};
