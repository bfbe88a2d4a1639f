/*
 * `client` asks the event loop `front` 600 times. For one request front calls `store`, which
 * computes for 300 ms. For another it computes for 200 ms itself. After a third it takes a turn of
 * 100 ms that nobody waits for. Prints what the client measured, as JSON.
 */
#include <arpa/inet.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/wait.h>

#include "tests/workloads/planting.h"

enum {
	REQUESTS = 600,
	CALLS_STORE = 200,
	COMPUTES = 400,
	LONG_TURN = 500,
	FRONT_PORT = 8080,
	STORE_PORT = 8081
};

static struct sockaddr_in loopback(int port)
{
	return (struct sockaddr_in){ .sin_family = AF_INET,
				     .sin_port = htons(port),
				     .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
}

static int connect_to(int port)
{
	struct sockaddr_in address = loopback(port);
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	require(!connect(fd, (struct sockaddr *)&address, sizeof(address)), "connect");
	return fd;
}

static void ask(int fd, int number)
{
	require(write(fd, &number, sizeof(number)) > 0 && read(fd, &number, sizeof(number)) > 0,
		"ask");
}

static void serve_store(int fd)
{
	for (int number; read(fd, &number, sizeof(number)) > 0;) {
		spin_for(number == CALLS_STORE ? 300 * MS : 0);
		require(write(fd, &number, sizeof(number)) > 0, "write");
	}
}

static void serve_front(int fd)
{
	struct pollfd client = { .fd = fd, .events = POLLIN };
	int store = connect_to(STORE_PORT);

	for (int number; poll(&client, 1, -1) > 0 && read(fd, &number, sizeof(number)) > 0;) {
		if (number % 20 == 0)
			ask(store, number);
		spin_for(number == COMPUTES ? 200 * MS : 0);
		require(write(fd, &number, sizeof(number)) > 0, "write");
		if (number == LONG_TURN) {
			poll(&client, 1, 0);
			spin_for(100 * MS);
		}
	}
}

static void start_server(const char *name, int port, void (*serve)(int))
{
	struct sockaddr_in address = loopback(port);
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
	require(!bind(fd, (struct sockaddr *)&address, sizeof(address)) && !listen(fd, 8),
		"listen");
	if (!fork()) {
		alarm(60);
		take_role(name, 0);
		serve(accept(fd, NULL, NULL));
		exit(0);
	}
	close(fd);
}

static int by_length(const void *a, const void *b)
{
	return (*(int64_t *)a > *(int64_t *)b) - (*(int64_t *)a < *(int64_t *)b);
}

int main(void)
{
	static int64_t took_ns[REQUESTS];

	start_server("store", STORE_PORT, serve_store);
	start_server("front", FRONT_PORT, serve_front);
	take_role("client", 0);

	int front = connect_to(FRONT_PORT);

	sleep_until(now_ns() + 50 * MS);
	for (int i = 0; i < REQUESTS; i++) {
		int64_t start_ns = now_ns();

		ask(front, i);
		took_ns[i] = now_ns() - start_ns;
		if (i == LONG_TURN)
			sleep_until(now_ns() + 150 * MS);
	}
	close(front);
	while (wait(NULL) > 0)
		;
	qsort(took_ns, REQUESTS, sizeof(*took_ns), by_length);
	printf("{\"count\": %d, \"median_ns\": %" PRId64 ", \"slowest_ns\": [%" PRId64 ", %" PRId64
	       "]}\n",
	       REQUESTS, took_ns[REQUESTS / 2], took_ns[REQUESTS - 1], took_ns[REQUESTS - 2]);
}
