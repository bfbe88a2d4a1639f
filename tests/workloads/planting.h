/* Timing and scheduling for workloads that plant a delay. */
#pragma once

#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define MS INT64_C(1000000)

static inline void require(int ok, const char *what)
{
	if (!ok) {
		perror(what);
		abort();
	}
}

static inline int64_t clock_ns(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000 * MS + time.tv_nsec;
}

static inline int64_t now_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

static inline void sleep_until(int64_t due_ns)
{
	struct timespec due = { due_ns / (1000 * MS), due_ns % (1000 * MS) };

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
}

/* By the wall clock, so that a real-time hog always stops by itself. */
static inline void spin_for(int64_t duration_ns)
{
	for (int64_t end_ns = now_ns() + duration_ns; now_ns() < end_ns;)
		;
}

/* By the thread's own CPU time, so that preemption makes it take longer. */
static inline void work_for(int64_t duration_ns)
{
	for (int64_t end_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + duration_ns;
	     clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns;)
		;
}

/* Names the thread. With a real-time PRIORITY it is also pinned to the last CPU that it may use. */
static inline void take_role(const char *name, int priority)
{
	cpu_set_t cpus;
	int last = CPU_SETSIZE - 1;

	prctl(PR_SET_NAME, name);
	if (!priority)
		return;
	require(!sched_getaffinity(0, sizeof(cpus), &cpus), "sched_getaffinity");
	while (!CPU_ISSET(last, &cpus))
		last--;
	CPU_ZERO(&cpus);
	CPU_SET(last, &cpus);
	require(!sched_setaffinity(0, sizeof(cpus), &cpus), "sched_setaffinity");
	require(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ priority }),
		"SCHED_FIFO");
}
