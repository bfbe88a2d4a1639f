/* Usage: hostile_text TEXT. Takes TEXT as its name, writes a file of that name, and marks it. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static int write_to(const char *path, int flags, const char *text)
{
	int fd = path ? open(path, O_WRONLY | flags, 0600) : -1;

	return fd < 0 || write(fd, text, strlen(text)) < 0 || close(fd) != 0;
}

int main(int argc, char **argv)
{
	if (argc != 2 || prctl(PR_SET_NAME, argv[1]) != 0)
		return 2;
	usleep(1000);
	return write_to(argv[1], O_CREAT, argv[1]) || write_to(getenv("LREC_MARKER"), 0, argv[1]);
}
