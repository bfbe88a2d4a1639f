/*
 * secretive --password=SECRET: has it in its title, on its stack and in what it writes to a file
 * and a socket, and meanwhile waits 500 ms for a mutex.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void *wait_with(void *secret)
{
	char copy[256];
	int ends[2], file = open("written", O_WRONLY | O_CREAT, 0600);
	size_t size = (size_t)snprintf(copy, sizeof(copy), "%s", (const char *)secret);

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0 || write(ends[0], copy, size) < 0 ||
	    read(ends[1], copy, size) < 0)
		return secret;
	pthread_mutex_lock(&lock);
	pthread_mutex_unlock(&lock);
	return write(file, copy, size) < 0 ? secret : NULL;
}

int main(int argc, char **argv)
{
	char title[256];
	pthread_t thread;
	void *failure;

	/* lrec reads a title within 250 ms of an exec, and could miss one that is set later. */
	if (argc == 2) {
		snprintf(title, sizeof(title), "worker %s", argv[1]);
		execl(argv[0], title, NULL);
		return 2;
	}
	pthread_mutex_lock(&lock);
	pthread_create(&thread, NULL, wait_with, argv[0]);
	usleep(500000);
	pthread_mutex_unlock(&lock);
	pthread_join(thread, &failure);
	return failure != NULL;
}
