/*
 * Calls handle() 20 times between markers; it works for 2 ms and sleeps for 5 ms. Then descend()
 * recurses 100 deep, and its innermost call sleeps 5 ms. Last, attempt() calls itself once and
 * that call leaves by longjmp(), 5 ms after the outer one began.
 */
#include <fcntl.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static long cpu_time_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void handle(void)
{
	for (long end_ns = cpu_time_ns() + 2000000; cpu_time_ns() < end_ns;)
		continue;
	usleep(5000);
}

static void descend(int levels);
static void attempt(jmp_buf *outer);

/* Calls through these are neither inlined nor turned into loops. */
static void (*volatile const call_handle)(void) = handle;
static void (*volatile const call_descend)(int) = descend;
static void (*volatile const call_attempt)(jmp_buf *) = attempt;

static void descend(int levels)
{
	if (levels > 1)
		call_descend(levels - 1);
	usleep(levels == 1 ? 5000 : 0);
	__asm__ volatile("");
}

static void attempt(jmp_buf *outer)
{
	jmp_buf here;

	if (outer)
		longjmp(*outer, 1);
	usleep(5000);
	if (!setjmp(here))
		call_attempt(&here);
}

int main(void)
{
	const char *path = getenv("LREC_MARKER");
	int marker = path ? open(path, O_WRONLY) : -1;

	for (int i = 0; i < 20; i++) {
		dprintf(marker, "B|%d|request", getpid());
		call_handle();
		dprintf(marker, "E");
	}
	call_descend(100);
	call_attempt(NULL);
	return 0;
}
