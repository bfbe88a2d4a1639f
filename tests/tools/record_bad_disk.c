/*
 * record_bad_disk FAULT N [OPTION...]: `lrec record`, with a fault at its Nth write.
 * once: that write stores half of its bytes and fails. full: so does it, and all later ones fail.
 * slow: it and all later ones take 300 ms. hang: they never return.
 * busy: that write computes for 45 s first.
 */
#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "record/commands.h"

static const char *fault;
static long first_faulty;
static atomic_long writes;

/* Takes the place of the C library's. */
ssize_t pwrite(int fd, const void *data, size_t size, off_t offset)
{
	long past = ++writes - first_faulty;
	bool full = strcmp(fault, "full") == 0, once = strcmp(fault, "once") == 0;

	if (past >= 0 && (full || (once && !past))) {
		pwritev(fd, &(struct iovec){ (void *)data, past ? 0 : size / 2 }, 1, offset);
		errno = full ? ENOSPC : EIO;
		return -1;
	}
	if (past >= 0 && strcmp(fault, "slow") == 0)
		usleep(300000);
	for (time_t end = time(NULL) + 45; !past && strcmp(fault, "busy") == 0 && time(NULL) < end;)
		continue;
	while (past >= 0 && strcmp(fault, "hang") == 0)
		pause();
	return pwritev(fd, &(struct iovec){ (void *)data, size }, 1, offset);
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return STATUS_USAGE;
	fault = argv[1];
	first_faulty = atol(argv[2]);
	argv[2] = "record";
	return cmd_record(&(struct global_options){ 0 }, argc - 2, argv + 2);
}
