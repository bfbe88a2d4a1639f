/*
 * kiosk serve PORT: a server that computes a little for each request, and much for a big one.
 * kiosk ask PORT [big]: its client. With "big", every twentieth request is.
 * kiosk crunch: a neighbour that computes in bursts.
 * Tests find the right lines by the marks on them. Each ends by itself.
 */
#define _GNU_SOURCE 1
#include <arpa/inet.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static volatile unsigned long total;

static double seconds(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

APART void price_basket(double cpu_seconds)
{
	for (double end = seconds(CLOCK_THREAD_CPUTIME_ID) + cpu_seconds;
	     seconds(CLOCK_THREAD_CPUTIME_ID) < end;)
		for (int i = 0; i < 20000; i++)
			total++;
}

APART void crunch_numbers(void)
{
	for (double end = seconds(CLOCK_MONOTONIC) + 0.7; seconds(CLOCK_MONOTONIC) < end;)
		for (int i = 0; i < 200000; i++)
			total += 2;
}

APART void serve(int listener)
{
	for (int client; (client = accept(listener, NULL, NULL)) >= 0; close(client)) {
		for (char size; read(client, &size, 1) == 1;) { /* reads */
			price_basket(size ? 0.08 : 0.002);
			send(client, &size, 1, MSG_NOSIGNAL); /* answers */
		}
	}
}

static void ask(int server, int with_big)
{
	for (int count = 1;; count++) {
		char size = (char)(with_big && count % 20 == 0);

		if (write(server, &size, 1) != 1 || read(server, &size, 1) != 1)
			return;
		usleep(50000);
	}
}

static void end(int signal)
{
	_exit(signal);
}

int main(int argc, char **argv)
{
	struct sockaddr_in address = { AF_INET, htons(argc > 2 ? (uint16_t)atoi(argv[2]) : 0),
				       .sin_addr = { htonl(INADDR_LOOPBACK) } };
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	/* The first process of a container gets only the signals that it handles. */
	signal(SIGALRM, end);
	alarm(900);
	if (argc < 2 || prctl(PR_SET_NAME, argv[1]) < 0)
		return 2;
	while (strcmp(argv[1], "crunch") == 0 && usleep(1000000) == 0)
		crunch_numbers();
	if (strcmp(argv[1], "ask") == 0) {
		while (connect(fd, (void *)&address, sizeof(address)) < 0)
			usleep(50000);
		ask(fd, argc > 3);
	} else if (bind(fd, (void *)&address, sizeof(address)) == 0 && listen(fd, 8) == 0) {
		serve(fd);
	}
	return 1;
}
