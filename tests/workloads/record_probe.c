/*
 * record_probe MILLISECONDS: a thread named "probe" wakes every millisecond. It prints, as JSON,
 * the most and the total by which it ran later than it was due: bounds for its wakeup latency.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define NS_PER_MS 1000000LL
#define NS_PER_S 1000000000LL

struct probe {
	long long due_ns, end_ns, max_ns, total_ns, count;
};

static long long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static void *run(void *argument)
{
	struct probe *probe = argument;

	pthread_setname_np(pthread_self(), "probe");
	for (;;) {
		long long woke_ns = now_ns(), late_ns = woke_ns - probe->due_ns;

		probe->max_ns = late_ns > probe->max_ns ? late_ns : probe->max_ns;
		probe->total_ns += late_ns;
		probe->count++;
		if (woke_ns > probe->end_ns)
			return NULL;
		probe->due_ns = woke_ns + NS_PER_MS;
		clock_nanosleep(
			CLOCK_MONOTONIC, TIMER_ABSTIME,
			&(struct timespec){ probe->due_ns / NS_PER_S, probe->due_ns % NS_PER_S },
			NULL);
	}
}

int main(int argc, char **argv)
{
	struct probe probe = { .due_ns = now_ns() };
	pthread_t thread;

	probe.end_ns = probe.due_ns + (argc > 1 ? atol(argv[1]) : 1000) * NS_PER_MS;
	if (pthread_create(&thread, NULL, run, &probe) || pthread_join(thread, NULL))
		return 1;
	printf("{\"count\": %lld, \"max_ns\": %lld, \"total_ns\": %lld}\n", probe.count,
	       probe.max_ns, probe.total_ns);
	return 0;
}
