/*
 * record_calls [FIFO]: calls nest() 12 times, 3 deep, and getppid() 5 times, in a second thread.
 * With FIFO, that thread exists from the start but first waits for a byte from it.
 */
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

void nest(int depth);

/* Called through this, it is neither inlined nor cloned. */
static void (*volatile call)(int depth) = nest;

void nest(int depth)
{
	if (depth > 1)
		call(depth - 1);
	usleep(100);
}

static void *run(void *fifo)
{
	char byte;

	if (fifo && read(open(fifo, O_RDONLY), &byte, 1) != 1)
		return NULL;
	for (int i = 0; i < 4; i++)
		call(3);
	for (int i = 0; i < 5; i++)
		getppid();
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	return pthread_create(&thread, NULL, run, argc > 1 ? argv[1] : NULL) ||
	       pthread_join(thread, NULL);
}
