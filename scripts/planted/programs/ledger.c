/* ledger PORT SECONDS: answers a line with a line. Its housekeeping holds locks for SECONDS. */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define NS_PER_S 1000000000
#define RETRY_NS 50000000
#define EXPIRY_NS 20000000
#define EXPIRY_PERIOD_NS 250000000

static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
static pthread_mutex_t journal = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t debits = PTHREAD_MUTEX_INITIALIZER, credits = PTHREAD_MUTEX_INITIALIZER;
static sem_t job_ready;
static void (*job)(void);
static int64_t hold_ns;

static int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static void rebuild(void)
{
	pthread_rwlock_wrlock(&table);
	for (int64_t end = now_ns() + hold_ns; now_ns() < end;)
		continue;
	pthread_rwlock_unlock(&table);
}

static void archive(void)
{
	pthread_mutex_lock(&journal);
	usleep(hold_ns / 1000);
	pthread_mutex_unlock(&journal);
}

static void ship_journal(void)
{
	for (;;) {
		pthread_mutex_lock(&journal);
		usleep(hold_ns / 2000);
		pthread_mutex_unlock(&journal);
		usleep(10000);
	}
}

static void seal_journal(void)
{
	pthread_mutex_lock(&journal);
	pause();
}

static void expire_entries(void)
{
	for (;;) {
		pthread_rwlock_wrlock(&table);
		for (int64_t end = now_ns() + EXPIRY_NS; now_ns() < end;)
			continue;
		pthread_rwlock_unlock(&table);
		usleep((EXPIRY_PERIOD_NS - EXPIRY_NS) / 1000);
	}
}

static void *housekeeping(void *unused)
{
	pthread_setname_np(pthread_self(), "housekeeping");
	while (sem_wait(&job_ready) == 0)
		job();
	return unused;
}

static void schedule(void (*work)(void))
{
	job = work;
	sem_post(&job_ready);
}

static void lookup(void)
{
	pthread_rwlock_rdlock(&table);
	pthread_rwlock_unlock(&table);
}

static void append(void)
{
	struct timespec deadline;

	do {
		int64_t ns = now_ns() + RETRY_NS;

		deadline = (struct timespec){ ns / NS_PER_S, ns % NS_PER_S };
	} while (pthread_mutex_timedlock(&journal, &deadline) == ETIMEDOUT);
	pthread_mutex_unlock(&journal);
}

static void post_entry(void)
{
	pthread_mutex_lock(&journal);
	pthread_mutex_unlock(&journal);
}

static void transfer(pthread_mutex_t *from, pthread_mutex_t *to)
{
	pthread_mutex_lock(from);
	usleep(20000);
	pthread_mutex_lock(to);
	pthread_mutex_unlock(to);
	pthread_mutex_unlock(from);
}

static void *serve(void *argument)
{
	int fd = (int)(intptr_t)argument;
	FILE *input = fdopen(fd, "r");
	char request[16];

	while (fscanf(input, "%15s", request) == 1) {
		if (!strcmp(request, "lookup"))
			lookup();
		else if (!strcmp(request, "append"))
			append();
		else if (!strcmp(request, "debit"))
			transfer(&debits, &credits);
		else if (!strcmp(request, "credit"))
			transfer(&credits, &debits);
		else if (!strcmp(request, "rebuild"))
			schedule(rebuild);
		else if (!strcmp(request, "archive"))
			schedule(archive);
		else if (!strcmp(request, "post"))
			post_entry();
		else if (!strcmp(request, "ship"))
			schedule(ship_journal);
		else if (!strcmp(request, "seal"))
			schedule(seal_journal);
		else if (!strcmp(request, "expire"))
			schedule(expire_entries);
		dprintf(fd, "%d\n", gettid());
	}
	fclose(input);
	return NULL;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: ledger PORT SECONDS");

	struct sockaddr_in address = {
		.sin_family = AF_INET,
		.sin_port = htons(atoi(argv[1])),
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
	};
	int listener = socket(AF_INET, SOCK_STREAM, 0), fd;
	pthread_t thread;

	hold_ns = atof(argv[2]) * NS_PER_S;
	if (bind(listener, (struct sockaddr *)&address, sizeof(address)) || listen(listener, 128))
		err(1, "listen");
	sem_init(&job_ready, 0, 0);
	pthread_create(&thread, NULL, housekeeping, NULL);
	while ((fd = accept(listener, NULL, NULL)) >= 0) {
		pthread_create(&thread, NULL, serve, (void *)(intptr_t)fd);
		pthread_detach(thread);
	}
	err(1, "accept");
}
