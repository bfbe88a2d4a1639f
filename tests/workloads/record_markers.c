/*
 * record_markers COUNT [STALL_EVERY]: writes numbered markers of varying length, all on one CPU.
 * It stops its parent, the recorder, during every other run of STALL_EVERY markers.
 */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	const char *path = getenv("LREC_MARKER");
	int fd = path ? open(path, O_WRONLY) : -1;
	long count = argc > 1 ? atol(argv[1]) : 1, stall_every = argc > 2 ? atol(argv[2]) : 0;
	cpu_set_t here;

	CPU_ZERO(&here);
	CPU_SET(sched_getcpu(), &here);
	if (fd < 0 || sched_setaffinity(0, sizeof(here), &here) < 0) {
		perror("record_markers");
		return 1;
	}
	for (long i = 0; i < count; i++) {
		char text[200];
		int length = snprintf(text, sizeof(text), "%ld %0*d", i, (int)(i * 7 % 150), 0);

		if (stall_every && i % stall_every == 0) {
			usleep(2000);
			kill(getppid(), i / stall_every % 2 ? SIGSTOP : SIGCONT);
		}
		if (write(fd, text, (size_t)length) != length)
			break;
	}
	if (stall_every)
		kill(getppid(), SIGCONT);
	return 0;
}
