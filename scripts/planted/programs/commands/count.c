/* Notes how long its mutex was held, how long the last thread waited for it, and at which line. */
#include <pthread.h>

#include "spin.h"

#define WORKERS 4

static pthread_mutex_t table = PTHREAD_MUTEX_INITIALIZER;
static double held, last_waited;
static int words = 8000, line;

__attribute__((noinline)) static void update_table(void)
{
	SPIN(150e-6);
}

__attribute__((noinline)) static void read_word(void)
{
	SPIN(40e-6);
}

static void *work(void *unused)
{
	double waited = 0;

	for (int more = 1; more;) {
		read_word();

		double asked = seconds(CLOCK_MONOTONIC);

		pthread_mutex_lock(&table);
		line = __LINE__ - 1;

		double taken = seconds(CLOCK_MONOTONIC);

		update_table();
		more = --words > 0;
		held += seconds(CLOCK_MONOTONIC) - taken;
		last_waited = waited += taken - asked;
		pthread_mutex_unlock(&table);
	}
	return unused;
}

int main(void)
{
	pthread_t workers[WORKERS];

	for (int i = 0; i < WORKERS; i++)
		pthread_create(&workers[i], NULL, work, NULL);
	for (int i = 0; i < WORKERS; i++)
		pthread_join(workers[i], NULL);
	note(held);
	note(last_waited);
	note(line);
	return 0;
}
