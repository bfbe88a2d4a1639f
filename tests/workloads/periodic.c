/*
 * periodic WAY CLOCK: a real-time thread wakes every 5 ms, and a higher one once holds its CPU for
 * 22 ms. Two of its cycles overrun. periodic deadline WORK_US: a deadline thread with 2 ms in each
 * 10 works that long, and yields. Prints what its own clock saw, as JSON.
 */
#include <linux/sched.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>

#include "tests/workloads/planting.h"

#define PERIOD_NS (5 * MS)
#define CYCLES 62

static struct timespec timespec_of(int64_t ns)
{
	return (struct timespec){ ns / (1000 * MS), ns % (1000 * MS) };
}

static void *hold_cpu(void *when_ns)
{
	take_role("hog", 90);
	sleep_until(*(int64_t *)when_ns);
	spin_for(22 * MS);
	return NULL;
}

static void wait_on_condition(clockid_t clock, const struct timespec *due)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	static pthread_cond_t never = PTHREAD_COND_INITIALIZER;

	pthread_mutex_lock(&mutex);
	pthread_cond_clockwait(&never, &mutex, clock, due);
	pthread_mutex_unlock(&mutex);
}

static void run_periodically(const char *way, clockid_t clock)
{
	int64_t hog_ns, worst_ns = 0, missed = 0, close_calls = 0;
	int fd = timerfd_create(clock, 0);
	sigset_t alarm;
	pthread_t hog;
	timer_t timer;

	sigemptyset(&alarm);
	sigaddset(&alarm, SIGALRM);
	sigprocmask(SIG_BLOCK, &alarm, NULL);
	take_role("loop", 80);
	/* Slow, when emulated, so it comes first. The hog has no CPU until this thread sleeps. */
	require(!pthread_create(&hog, NULL, hold_cpu, &hog_ns), "pthread_create");
	hog_ns = now_ns() + 30 * PERIOD_NS - MS;

	int64_t due_ns = clock_ns(clock) + 4 * PERIOD_NS;
	struct itimerspec every = { timespec_of(PERIOD_NS), timespec_of(due_ns) };
	if (strcmp(way, "timerfd") == 0)
		require(!timerfd_settime(fd, TFD_TIMER_ABSTIME, &every, NULL), way);
	if (strcmp(way, "posix") == 0)
		require(!timer_create(clock, NULL, &timer) &&
				!timer_settime(timer, TIMER_ABSTIME, &every, NULL),
			way);
	for (int cycle = 0; cycle < CYCLES; cycle++) {
		struct timespec due = timespec_of(due_ns);

		if (cycle == 45 || cycle == 50)
			spin_for(PERIOD_NS + MS);

		int64_t left_ns = due_ns - clock_ns(clock);

		/* It was still at work when this period began, or may be by the time it sleeps. */
		missed += left_ns < 0;
		close_calls += left_ns >= 0 && left_ns < MS;
		if (strcmp(way, "timerfd") == 0)
			require(read(fd, &(uint64_t){ 0 }, sizeof(uint64_t)) > 0, way);
		else if (strcmp(way, "posix") == 0)
			sigwaitinfo(&alarm, NULL);
		else if (strcmp(way, "condition") == 0)
			wait_on_condition(clock, &due);
		else
			clock_nanosleep(clock, TIMER_ABSTIME, &due, NULL);

		int64_t late_ns = clock_ns(clock) - due_ns;

		/* An interval timer's expiry that the last cycle has counted as missed. */
		if (late_ns < 0)
			continue;
		worst_ns = late_ns > worst_ns ? late_ns : worst_ns;
		missed += late_ns / PERIOD_NS;
		due_ns += (late_ns / PERIOD_NS + 1) * PERIOD_NS;
	}
	printf("{\"worst_ns\": %lld, \"missed\": %lld, \"close_calls\": %lld}\n",
	       (long long)worst_ns, (long long)missed, (long long)close_calls);
	pthread_join(hog, NULL);
}

static void run_with_deadline(int64_t work_ns)
{
	struct {
		uint32_t size, policy;
		uint64_t flags;
		uint32_t nice, priority;
		uint64_t runtime_ns, deadline_ns, period_ns;
	} attributes = { sizeof(attributes), SCHED_DEADLINE, .runtime_ns = 2 * MS, 10 * MS,
			 10 * MS };

	take_role("loop", 0);
	require(!syscall(SYS_sched_setattr, 0, &attributes, 0), "SCHED_DEADLINE");
	for (int cycle = 0; cycle < 10; cycle++) {
		sched_yield();
		work_for(work_ns);
	}
	require(!sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 }), "SCHED_OTHER");
}

int main(int argc, char **argv)
{
	require(argc == 3, "usage");
	if (strcmp(argv[1], "deadline") == 0)
		run_with_deadline(strtol(argv[2], NULL, 10) * 1000);
	else
		run_periodically(argv[1], strcmp(argv[2], "realtime") == 0   ? CLOCK_REALTIME
					  : strcmp(argv[2], "boottime") == 0 ? CLOCK_BOOTTIME
									     : CLOCK_MONOTONIC);
	return 0;
}
