#include "record/slow/call_hooks.h"

/* The hooks take about 300 ns of each call, so this is 2% of a CPU. */
#define MOST_CALLS_A_SECOND 60000

#define COUNT_EVERY_NS (250 * NS_PER_MS)
#define QUIET_CALLS_A_SECOND 1000
#define COUNT_WHEN_QUIET_NS NS_PER_S
/* Only the hooks can count calls, so they are put back for a moment, less and less often. */
#define TRIAL_NS (25 * NS_PER_MS)
#define SHORTEST_PAUSE_NS (500 * NS_PER_MS)
#define LONGEST_PAUSE_NS (8 * NS_PER_S)

/* The end comes first, so that no call is seen to begin and never to end. */
static bool hook(struct call_hooks *hooks)
{
	return program_attach(hooks->program, "lrec_call_exit") &&
	       program_attach(hooks->program, "lrec_call_entry");
}

static void unhook(struct call_hooks *hooks)
{
	program_detach(hooks->program, "lrec_call_entry");
	program_detach(hooks->program, "lrec_call_exit");
}

bool call_hooks_attach(struct call_hooks *hooks, struct program *program,
		       struct slow_shared *shared)
{
	static const char *const for_inferring[] = { "lrec_received", "lrec_sent", "lrec_tcp_state",
						     "lrec_posix_lock", "lrec_flock" };

	*hooks = (struct call_hooks){ program, shared, .can_infer = true,
				      .pause_ns = SHORTEST_PAUSE_NS };
	hooks->calls = xcalloc(program_cpu_count(), sizeof(*hooks->calls));
	for (size_t i = 0; i < ARRAY_SIZE(for_inferring); i++)
		hooks->can_infer = hooks->can_infer && program_attach(program, for_inferring[i]);
	return hook(hooks);
}

void call_hooks_free(struct call_hooks *hooks)
{
	free(hooks->calls);
}

/* The most that a CPU has made in a second, since the last count. */
static int64_t count_calls(struct call_hooks *hooks, int64_t now_ns)
{
	size_t count = program_cpu_count();
	struct cpu_state *cpus = xcalloc(count, sizeof(*cpus));
	uint64_t most = 0;

	program_read_cpus(hooks->program, "cpus", cpus);
	for (size_t cpu = 0; cpu < count; cpu++) {
		most = MAX(most, cpus[cpu].calls - hooks->calls[cpu]);
		hooks->calls[cpu] = cpus[cpu].calls;
	}
	free(cpus);

	int64_t elapsed_ms = (now_ns - hooks->counted_ns) / NS_PER_MS;

	hooks->counted_ns = now_ns;
	return (int64_t)most * 1000 / MAX(elapsed_ms, 1);
}

/* Returns how long to leave things as they then are. */
static int64_t decide(struct call_hooks *hooks, int64_t now_ns)
{
	struct slow_shared *shared = hooks->shared;
	int64_t pause_ns = hooks->pause_ns;

	if (shared->infers_calls) {
		if (!hook(hooks)) {
			unhook(hooks);
			return pause_ns;
		}
		shared->hooked_since_ns = (uint64_t)monotonic_ns();
		shared->infers_calls = false;
		count_calls(hooks, monotonic_ns());
		return TRIAL_NS;
	}

	bool is_first = !hooks->counted_ns;
	int64_t rate = count_calls(hooks, now_ns);

	if (rate <= MOST_CALLS_A_SECOND) {
		hooks->pause_ns = MAX(pause_ns / 2, SHORTEST_PAUSE_NS);
		return rate < QUIET_CALLS_A_SECOND && !is_first ? COUNT_WHEN_QUIET_NS
								: COUNT_EVERY_NS;
	}
	shared->hooked_until_ns = (uint64_t)now_ns;
	shared->infers_calls = true;
	unhook(hooks);
	hooks->pause_ns = MIN(2 * pause_ns, LONGEST_PAUSE_NS);
	return pause_ns;
}

int64_t call_hooks_tend(struct call_hooks *hooks, int64_t now_ns)
{
	if (!hooks->can_infer)
		return INT64_MAX;
	if (now_ns >= hooks->due_ns)
		hooks->due_ns = decide(hooks, now_ns) + monotonic_ns();
	return hooks->due_ns;
}
