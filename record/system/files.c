#include "record/system/files.h"

#include <fcntl.h>
#include <linux/stat.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/mem.h"

char *read_file(struct bytes *out, const char *format, ...)
{
	enum {
		STEP = 16384
	};
	va_list args;

	va_start(args, format);
	char *path = xvasprintf(format, args);
	va_end(args);

	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t got;

	free(path);
	out->size = 0;
	if (fd < 0)
		return NULL;
	do {
		got = read(fd, bytes_extend(out, STEP), STEP);
		out->size -= STEP - (size_t)MAX(got, 0);
	} while (got > 0);
	close(fd);
	return got < 0 ? NULL : bytes_text(out);
}

void close_fd(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

/* musl has had statx() and this since 1.2.5. */
#ifndef AT_STATX_DONT_SYNC
#define AT_STATX_DONT_SYNC 0x4000
#endif

mode_t file_type(const char *path)
{
	struct statx file;

	if (syscall(SYS_statx, AT_FDCWD, path, AT_STATX_DONT_SYNC | AT_NO_AUTOMOUNT, STATX_TYPE,
		    &file) < 0)
		return 0;
	return file.stx_mode & S_IFMT;
}

static bool is_program(const char *path)
{
	struct stat file;

	return stat(path, &file) == 0 && S_ISREG(file.st_mode) && access(path, X_OK) == 0;
}

char *find_program(const char *name)
{
	const char *search = getenv("PATH");

	if (strchr(name, '/'))
		return is_program(name) ? xstrdup(name) : NULL;
	for (search = search ? search : "/usr/bin:/bin";; search++) {
		int length = (int)strcspn(search, ":");
		char *path = xasprintf("%.*s%s/%s", length, search, length ? "" : ".", name);

		if (is_program(path))
			return path;
		free(path);
		search += length;
		if (!*search)
			return NULL;
	}
}

int open_regular_file(int directory, const char *name, int flags, struct stat *status)
{
	int found = openat(directory, name, O_PATH | O_CLOEXEC | flags), fd = -1;
	char again[32];

	snprintf(again, sizeof(again), "/proc/self/fd/%d", found);
	if (found >= 0 && fstat(found, status) == 0 && S_ISREG(status->st_mode))
		fd = open(again, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	close_fd(&found);
	return fd;
}

void fill_standard_descriptors(void)
{
	int fd;

	do
		fd = open("/dev/null", O_RDWR | O_CLOEXEC);
	while (fd >= 0 && fd <= STDERR_FILENO);
	close_fd(&fd);
}

void *map_shared(int fd, size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	return memory == MAP_FAILED ? NULL : memory;
}
