/*
 * one_stall NAME BEFORE_MS AFTER_MS [STALLS [PRIORITY]]: the thread NAME wakes every 5 ms. After
 * BEFORE_MS the thread "NAME-hog" keeps it from their CPU for 20 ms, STALLS times, AFTER_MS apart.
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>

#include "tests/workloads/planting.h"

/* Above whatever other tests may be planting. */
static int priority = 90;
static sem_t wakeup;
static atomic_int done;

static void *victim(void *name)
{
	take_role(name, priority);
	while (!done) {
		int64_t until_ns = now_ns() + 5 * MS;
		struct timespec until = { until_ns / (1000 * MS), until_ns % (1000 * MS) };

		sem_clockwait(&wakeup, CLOCK_MONOTONIC, &until);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	char name[16];

	require(argc > 3, "usage: one_stall NAME BEFORE_MS AFTER_MS [STALLS [PRIORITY]]");
	snprintf(name, sizeof(name), "%s-hog", argv[1]);
	sem_init(&wakeup, 0, 0);
	if (argc > 5)
		priority = (int)strtol(argv[5], NULL, 10);
	take_role(name, priority + 1);
	require(!pthread_create(&thread, NULL, victim, argv[1]), "pthread_create");
	usleep(1000 * strtol(argv[2], NULL, 10));
	for (long left = argc > 4 ? strtol(argv[4], NULL, 10) : 1; left > 0; left--) {
		sem_post(&wakeup);
		spin_for(20 * MS);
		usleep(1000 * strtol(argv[3], NULL, 10));
	}
	done = 1;
	pthread_join(thread, NULL);
	return 0;
}
