#include "record/light/meter.h"

#include <time.h>

#include "record/source/source_set.h"

/* A virtual machine's speed changes with its neighbours. */
#define CALIBRATE_EVERY_NS NS_PER_S

/*
 * The unit is what a BPF program takes to read the clock. As with an event, that depends on the
 * CPU, its clock source and the kernel's mitigations.
 */
enum {
	UNITS_PER_EVENT = 18, /* in the kernel and in the writers, on average */
	UNITS_PER_HOOK = 7,
};

int64_t own_cpu_time_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec * NS_PER_S + time.tv_nsec;
}

struct meter meter_new(struct watch *watch, const struct source_context *context, int64_t now_ns)
{
	return (struct meter){ watch, context, xcalloc(MAX_CPUS, sizeof(struct cpu_counts)),
			       .read_ns = now_ns };
}

struct usage meter_read(struct meter *self, int64_t now_ns)
{
	if (!self->calibrated_ns || now_ns - self->calibrated_ns >= CALIBRATE_EVERY_NS) {
		self->calibrated_ns = now_ns;
		self->unit_ns = program_run(&self->watch->program, "lrec_calibrate");
	}

	int64_t before_ns = own_cpu_time_ns(), event_ns = UNITS_PER_EVENT * self->unit_ns;
	struct usage most = { 0 };

	cpuset_for_each(cpu, self->context->recorded) {
		struct cpu_counts *then = &self->counts[cpu];
		struct cpu_counts now = { source_set_count(self->context->sources, cpu),
					  self->watch->shared->cpus[cpu % COUNTED_CPUS].runs };
		struct usage usage = {
			.calls_ns = MAX(now.events.calls - then->events.calls, 0) * event_ns,
			.system_ns = MAX(now.events.system - then->events.system, 0) * event_ns,
			.other_ns =
				(int64_t)(now.hooks - then->hooks) * UNITS_PER_HOOK * self->unit_ns,
		};

		most = usage_total(usage) > usage_total(most) ? usage : most;
		*then = now;
	}
	most.time_ns = now_ns - self->read_ns;
	self->read_ns = now_ns;
	self->reading_ns = own_cpu_time_ns() - before_ns;
	return most;
}
