/*
 * The thread "sleeper" sleeps three times in each of the ways below, for 10 ms or more. The main
 * thread ends each sleep once /proc shows that it has begun.
 */
#include <ctype.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

enum way {
	PIPE,
	POLL,
	SELECT,
	EPOLL,
	SOCKET,
	ACCEPT,
	EVENTFD,
	FUTEX,
	PI_FUTEX,
	FILE_LOCK,
	SIGNAL,
	TIMER,
	WAYS,
};

enum {
	ROUNDS = 3,
	STEPS = WAYS * ROUNDS,
	DELAY_US = 10000,
};

struct shared {
	int pipe[2], sockets[2], listener, epoll, event, locks[2], futex;
	struct sockaddr_un address;
	socklen_t address_size;
	pthread_mutex_t mutex;
	sigset_t signals;
	pthread_t thread;
	atomic_int tid, prepared, begun, finished; /* the last three count steps */
};

static void check(int ok)
{
	if (!ok) {
		perror("sleep_known");
		exit(1);
	}
}

static void sleep_once(struct shared *s, enum way way)
{
	struct epoll_event ready;
	eventfd_t value;
	fd_set set;
	char byte;

	FD_ZERO(&set);
	FD_SET(s->pipe[0], &set);
	if (way == POLL)
		check(poll(&(struct pollfd){ s->pipe[0], POLLIN, 0 }, 1, -1) == 1);
	else if (way == SELECT)
		check(select(s->pipe[0] + 1, &set, NULL, NULL, NULL) == 1);
	else if (way == EPOLL)
		check(epoll_wait(s->epoll, &ready, 1, -1) == 1);
	else if (way == ACCEPT)
		check(close(accept(s->listener, NULL, NULL)) == 0);
	else if (way == EVENTFD)
		check(eventfd_read(s->event, &value) == 0);
	else if (way == FUTEX)
		check(syscall(SYS_futex, &s->futex, FUTEX_WAIT, 0, NULL) == 0);
	else if (way == PI_FUTEX)
		check(!pthread_mutex_lock(&s->mutex) && !pthread_mutex_unlock(&s->mutex));
	else if (way == FILE_LOCK)
		check(!flock(s->locks[1], LOCK_EX) && !flock(s->locks[1], LOCK_UN));
	else if (way == SIGNAL)
		check(sigwaitinfo(&s->signals, NULL) == SIGUSR1);
	else if (way == TIMER)
		usleep(3 * DELAY_US);
	if (way <= SOCKET)
		check(read(way == SOCKET ? s->sockets[0] : s->pipe[0], &byte, 1) == 1);
}

static void wake(struct shared *s, enum way way)
{
	if (way <= SOCKET) {
		check(write(way == SOCKET ? s->sockets[1] : s->pipe[1], "x", 1) == 1);
	} else if (way == ACCEPT) {
		int client = socket(AF_UNIX, SOCK_STREAM, 0);

		check(!connect(client, (void *)&s->address, s->address_size) && !close(client));
	} else if (way == EVENTFD) {
		check(eventfd_write(s->event, 1) == 0);
	} else if (way == FUTEX) {
		check(syscall(SYS_futex, &s->futex, FUTEX_WAKE, 1) == 1);
	} else if (way == PI_FUTEX) {
		check(pthread_mutex_unlock(&s->mutex) == 0);
	} else if (way == FILE_LOCK) {
		check(flock(s->locks[0], LOCK_UN) == 0);
	} else {
		check(pthread_kill(s->thread, SIGUSR1) == 0);
	}
}

static void *sleeper(void *context)
{
	struct shared *s = context;

	pthread_setname_np(pthread_self(), "sleeper");
	s->tid = gettid();
	for (int step = 0; step < STEPS; step++) {
		/* Any other way to wait would add a sleep. */
		while (s->prepared == step)
			sched_yield();
		s->begun++;
		sleep_once(s, step % WAYS);
		s->finished++;
	}
	return NULL;
}

/* This file starts with a number only while the thread is off its CPU in a system call. */
static int is_asleep(int tid)
{
	char path[64], first = 0;

	snprintf(path, sizeof(path), "/proc/self/task/%d/syscall", tid);

	int fd = open(path, O_RDONLY);

	check(fd >= 0 && read(fd, &first, 1) == 1 && close(fd) == 0);
	return isdigit(first);
}

static void set_up(struct shared *s)
{
	pthread_mutexattr_t attributes;

	s->address.sun_family = AF_UNIX;
	s->address_size = sizeof(s->address);
	s->listener = socket(AF_UNIX, SOCK_STREAM, 0);
	s->epoll = epoll_create1(0);
	s->event = eventfd(0, 0);
	s->locks[0] = open("sleep_known.lock", O_CREAT | O_RDWR, 0600);
	s->locks[1] = open("sleep_known.lock", O_RDWR);
	check(!pipe(s->pipe) && !socketpair(AF_UNIX, SOCK_STREAM, 0, s->sockets) &&
	      !bind(s->listener, (void *)&s->address, sizeof(sa_family_t)) &&
	      !getsockname(s->listener, (void *)&s->address, &s->address_size) &&
	      !listen(s->listener, 1) &&
	      !epoll_ctl(s->epoll, EPOLL_CTL_ADD, s->pipe[0],
			 &(struct epoll_event){ .events = EPOLLIN }));
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
	pthread_mutex_init(&s->mutex, &attributes);
	sigaddset(&s->signals, SIGUSR1);
	pthread_sigmask(SIG_BLOCK, &s->signals, NULL);
	check(pthread_create(&s->thread, NULL, sleeper, s) == 0);
}

int main(void)
{
	static struct shared shared;
	struct shared *s = &shared;

	set_up(s);
	for (int step = 0; step < STEPS; step++) {
		enum way way = step % WAYS;

		check(way != PI_FUTEX || pthread_mutex_lock(&s->mutex) == 0);
		check(way != FILE_LOCK || flock(s->locks[0], LOCK_EX) == 0);
		s->prepared++;
		if (way != TIMER) {
			while (s->begun == step || !is_asleep(s->tid))
				usleep(500);
			usleep(DELAY_US + 1000);
			wake(s, way);
		}
		while (s->finished == step)
			usleep(500);
	}
	return pthread_join(s->thread, NULL);
}
