/* generate DIRECTORY CPUS THREADS EVENTS: a large made-up recording, for benchmarks. */
#include <stdio.h>
#include <sys/stat.h>

#include "common/mem.h"
#include "tests/support/builder.h"
#include "tests/support/random.h"

enum {
	FIRST_TID = 1000,
	EVENT_PAUSE_NS = 20000
};

/*
 * Each CPU has its own threads, which take turns in random order. The thread that is running wakes
 * the next, except that one wakeup in eight comes from another CPU.
 */
struct processor {
	int running, woken;
};

static struct built_thread thread_of(int number)
{
	struct built_thread thread = { FIRST_TID + number, 120, "worker-" };

	for (int digit = 0, rest = number; digit < 6; digit++, rest /= 10)
		thread.comm[12 - digit] = (char)('0' + rest % 10);
	return thread;
}

int main(int argc, char **argv)
{
	int cpus = argc == 5 ? (int)strtol(argv[2], NULL, 10) : 0;
	int per_cpu = cpus > 0 ? (int)((strtol(argv[3], NULL, 10) + cpus - 1) / cpus) : 0;

	if (per_cpu < 2 || mkdir(argv[1], 0700) < 0) {
		fputs("usage: generate NEW_DIRECTORY CPUS THREADS EVENTS\n", stderr);
		return STATUS_USAGE;
	}

	struct builder *builder = builder_new(argv[1], cpus, NS_PER_S, 0);
	struct processor *processors = xcalloc(cpus, sizeof(*processors));
	int64_t now_ns = NS_PER_S;
	uint64_t seed = 1;

	for (int64_t left = strtoll(argv[4], NULL, 10); left > 0; left--) {
		int cpu = (int)random_below(&seed, cpus);
		struct processor *own = &processors[cpu];
		struct built_thread running = thread_of(cpu * per_cpu + own->running);

		now_ns += 1 + random_below(&seed, 2 * EVENT_PAUSE_NS / cpus);
		if (own->woken != own->running) {
			struct built_thread next = thread_of(cpu * per_cpu + own->woken);

			builder_switch(builder, cpu, now_ns, &running, STATE_SLEEPING, &next);
			own->running = own->woken;
			continue;
		}
		own->woken = (own->running + 1 + (int)random_below(&seed, per_cpu - 1)) % per_cpu;

		struct built_thread woken = thread_of(cpu * per_cpu + own->woken);
		int from = random_below(&seed, 8) ? cpu : (int)random_below(&seed, cpus);

		builder_wakeup(builder, from, now_ns, BUILT_WAKING,
			       FIRST_TID + from * per_cpu + processors[from].running, false,
			       &woken);
	}
	builder_finish(builder, now_ns + 1);
	free(processors);
	return STATUS_OK;
}
