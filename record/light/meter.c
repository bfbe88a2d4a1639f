#include "record/light/meter.h"

#include "record/source/source_set.h"
#include "record/system/cpu_time.h"

/* A virtual machine's speed changes with its neighbours. */
#define CALIBRATE_EVERY_NS NS_PER_S

/*
 * The unit is what a BPF program takes to read the clock. As with an event, that depends on the
 * CPU, its clock source and the kernel's mitigations.
 */
enum {
	UNITS_PER_EVENT = 18, /* in the kernel and in the writers, on average */
	UNITS_PER_HOOK = 8,
	UNITS_PER_CALL = 12,    /* of any process, even if a filter drops its events */
	UNITS_PER_STACK = 3000, /* a user stack, from its copying to its unwinding */
	/* Sparse events find the caches cold, so those up to this share of a CPU cost double. */
	COLD_PERCENT = 3,
	QUIET_RUNS = 2000, /* of hooks and calls on a CPU, which take under a millisecond */
};

struct meter meter_new(struct watch *watch, const struct source_context *context, int64_t now_ns)
{
	return (struct meter){ watch, context, xcalloc(MAX_CPUS, sizeof(struct cpu_counts)),
			       .read_ns = now_ns };
}

static int64_t with_cold_caches(int64_t cost_ns, int64_t time_ns)
{
	return cost_ns + MIN(cost_ns, time_ns * COLD_PERCENT / 100);
}

static struct usage price(const struct cpu_counts *now, const struct cpu_counts *then,
			  int64_t unit_ns, int64_t time_ns)
{
	int64_t calls = MAX(now->events.calls - then->events.calls, 0) * UNITS_PER_EVENT +
			(now->calls - then->calls) * UNITS_PER_CALL;
	int64_t system = MAX(now->events.system - then->events.system, 0) * UNITS_PER_EVENT;
	int64_t other = (now->hooks - then->hooks) * UNITS_PER_HOOK +
			(now->events.user_stacks - then->events.user_stacks) * UNITS_PER_STACK;

	return (struct usage){ time_ns, with_cold_caches(calls * unit_ns, time_ns),
			       with_cold_caches(system * unit_ns, time_ns), other * unit_ns };
}

bool meter_is_quiet(const struct meter *self)
{
	const struct light_shared *shared = self->watch->shared;

	cpuset_for_each(cpu, self->context->recorded)
		if ((int64_t)(shared->cpus[cpu % COUNTED_CPUS].runs +
			      shared->cpus[cpu % COUNTED_CPUS].calls) >
		    self->counts[cpu].hooks + self->counts[cpu].calls + QUIET_RUNS)
			return false;
	return true;
}

struct usage meter_read(struct meter *self, int64_t now_ns)
{
	if (!self->calibrated_ns || now_ns - self->calibrated_ns >= CALIBRATE_EVERY_NS) {
		self->calibrated_ns = now_ns;
		self->unit_ns = program_run(&self->watch->program, "lrec_calibrate");
	}

	const struct light_shared *shared = self->watch->shared;
	int64_t before_ns = time_by(CLOCK_THREAD_CPUTIME_ID);
	struct usage most = { .time_ns = now_ns - self->read_ns };

	cpuset_for_each(cpu, self->context->recorded) {
		struct cpu_counts now = { source_set_count(self->context->sources, cpu),
					  (int64_t)shared->cpus[cpu % COUNTED_CPUS].runs,
					  (int64_t)shared->cpus[cpu % COUNTED_CPUS].calls };
		struct usage usage = price(&now, &self->counts[cpu], self->unit_ns, most.time_ns);

		most = usage_total(usage) > usage_total(most) ? usage : most;
		self->counts[cpu] = now;
	}
	self->read_ns = now_ns;
	self->reading_ns = time_by(CLOCK_THREAD_CPUTIME_ID) - before_ns;
	return most;
}
