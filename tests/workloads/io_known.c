/*
 * io_known calls|random|pages|spin: does a known amount of work under the name "known", in the
 * working directory. The first two print the I/O calls that they made, as lines of JSON.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tests/support/random.h"

static FILE *journal;
static char data[1 << 16];

static long must(long result)
{
	if (result < 0) {
		perror("io_known");
		exit(1);
	}
	return result;
}

/* A negative number and a NULL path stand for null. */
static void note(const char *call, long fd, const char *path, long bytes)
{
	fprintf(journal, "[\"%s\",", call);
	fprintf(journal, fd < 0 ? "null," : "%ld,", fd);
	fprintf(journal, path ? "\"%s\"," : "null,", path);
	fprintf(journal, bytes < 0 ? "null]\n" : "%ld]\n", bytes);
}

static int opened(const char *call, long result, const char *path)
{
	note(call, must(result), path, -1);
	return (int)result;
}

static void use_files(int fd)
{
	struct iovec vector = { data, 300 };
	struct open_how how = { .flags = O_RDWR | O_CREAT, .mode = 0600 };

	note("write", fd, "first", must(write(fd, data, 8192)));
	note("pwrite64", fd, "first", must(pwrite(fd, data, 100, 0)));
	note("pwritev2", fd, "first", must(syscall(SYS_pwritev2, fd, &vector, 1, 0L, 0L, 0)));
	note("pread64", fd, "first", must(pread(fd, data, sizeof(data), 8000)));
	note("preadv2", fd, "first", must(syscall(SYS_preadv2, fd, &vector, 1, 0L, 0L, 0)));
	note("fsync", fd, "first", must(fsync(fd)) - 1);
	note("fdatasync", fd, "first", must(fdatasync(fd)) - 1);
	note("msync", -1, NULL,
	     must(msync(mmap(NULL, 4096, PROT_READ, MAP_SHARED, fd, 0), 4096, MS_SYNC)) - 1);

	mkdir("folder", 0700);

	int folder = opened("openat", open("folder", O_RDONLY), "folder");
	int second = opened("openat2", syscall(SYS_openat2, folder, "second", &how, sizeof(how)),
			    "folder/second");
	off_t offset = 0;

	note("sendfile", second, "folder/second", must(sendfile(second, fd, &offset, 1000)));
	note("copy_file_range", second, "folder/second",
	     must(copy_file_range(fd, &offset, second, NULL, 2000, 0)));
	for (int i = 0; i < 3; i++)
		note("openat", open("missing", O_RDONLY), "missing", -1);
	note("read", 999, NULL, read(999, data, 1));
}

/* A closed descriptor must have no name. */
static void use_copies(int fd)
{
	int copy = opened("dup", dup(fd), "first");

	opened("dup3", dup3(copy, 40, O_CLOEXEC), "first");
	opened("fcntl", fcntl(fd, F_DUPFD, 50), "first");
	note("write", 50, "first", must(write(50, data, 7)));
	note("close", copy, "first", must(close(copy)) - 1);
	note("write", copy, NULL, write(copy, data, 1));
	opened("fcntl", fcntl(fd, F_DUPFD, 60), "first");
	note("close_range", -1, NULL, must(syscall(SYS_close_range, 60, 70, 0)) - 1);
	note("write", 60, NULL, write(60, data, 1));
}

static void use_channels(int fd)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr = { htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof(address);
	struct iovec vector = { data, 10 };
	struct mmsghdr message = { .msg_hdr = { .msg_iov = &vector, .msg_iovlen = 1 } };
	int ends[2];
	off_t offset = 0;

	note("pipe2", -1, "pipe", must(pipe2(ends, 0)) - 1);
	note("splice", ends[1], "pipe", must(splice(fd, &offset, ends[1], NULL, 500, 0)));
	note("read", ends[0], "pipe", must(read(ends[0], data, 500)));
	note("socketpair", -1, "socket:unix", must(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends)) - 1);
	note("sendmmsg", ends[0], "socket:unix", -must(sendmmsg(ends[0], &message, 1, 0)));
	note("recvmsg", ends[1], "socket:unix", must(recvmsg(ends[1], &message.msg_hdr, 0)));

	int server = opened("socket", socket(AF_INET, SOCK_STREAM, 0), "socket:inet");
	int client = opened("socket", socket(AF_INET, SOCK_STREAM, 0), "socket:inet");

	must(bind(server, (struct sockaddr *)&address, size));
	must(listen(server, 1));
	must(getsockname(server, (struct sockaddr *)&address, &size));
	must(connect(client, (struct sockaddr *)&address, size));

	int peer = opened("accept4", accept4(server, NULL, NULL, 0), "socket:inet");

	note("sendto", client, "socket:inet", must(send(client, data, 1234, 0)));
	note("recvfrom", peer, "socket:inet", must(recv(peer, data, 1234, MSG_WAITALL)));
}

static void *open_in_thread(void *fd)
{
	*(int *)fd = opened("openat", open("third", O_RDWR | O_CREAT, 0600), "third");
	return NULL;
}

static void use_threads_and_children(const char *program)
{
	pthread_t thread;
	int fd;

	pthread_create(&thread, NULL, open_in_thread, &fd);
	pthread_join(thread, NULL);
	note("write", fd, "third", must(write(fd, data, 33)));
	if (must(fork()) == 0) {
		close(fd);
		prctl(PR_SET_NAME, "between");
		execl(program, program, "child", NULL);
		_exit(1);
	}
	wait(NULL);
	note("close", fd, "third", -1);
	note("write", 50, "first", 11);
	note("write", 40, NULL, -1);
	note("write", fd, "third", must(write(fd, data, 44)));
}

static void make_calls(const char *program)
{
	int fd = opened("openat", open("first", O_RDWR | O_CREAT | O_TRUNC, 0600), "first");

	use_files(fd);
	use_copies(fd);
	use_channels(fd);
	use_threads_and_children(program);
	note("syncfs", fd, "first", must(syncfs(fd)) - 1);
	for (int i = 0; i < 1000; i++)
		getppid();
	for (int i = 0; i < 3; i++)
		nanosleep(&(struct timespec){ .tv_nsec = 20000000 }, NULL);
}

/* The kernel says what the descriptor is. */
static void probe(int fd)
{
	char link[32], path[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);

	int is_open = readlink(link, path, sizeof(path) - 1) > 0;

	fdatasync(fd);
	note("fdatasync", fd,
	     !is_open                           ? NULL
	     : strncmp(path, "pipe:", 5) == 0   ? "pipe"
	     : strncmp(path, "socket:", 7) == 0 ? "socket:unix"
						: path,
	     -1);
}

static void shuffle_descriptors(void)
{
	static const char *const paths[] = { "/dev/null", "/dev/zero", "/dev/full" };
	uint64_t seed = 1;
	int ends[2];

	syscall(SYS_close_range, 3, ~0U, 0);
	for (int step = 0; step < 2000; step++) {
		int fd = 3 + (int)random_below(&seed, 24), other = 3 + (int)random_below(&seed, 24);
		uint64_t choice = random_below(&seed, 16);

		if (choice == 0)
			open(paths[fd % 3], O_RDONLY);
		else if (choice == 1)
			must(pipe(ends));
		else if (choice == 2)
			must(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
		else if (choice == 3)
			eventfd(0, 0);
		else if (choice == 4)
			dup2(fd, other);
		else if (choice == 5)
			fcntl(fd, F_DUPFD_CLOEXEC, other);
		else if (choice == 6)
			syscall(SYS_close_range, fd, other < 8 ? ~0U : (unsigned)other, 0);
		else
			close(fd);
		probe(3 + (int)random_below(&seed, 24));
	}
}

static void touch_pages(size_t count)
{
	size_t page = (size_t)getpagesize();
	char *memory = mmap(NULL, count * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			    -1, 0);

	madvise(memory, count * page, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < count; i++)
		memory[i * page] = 1;
	munmap(memory, count * page);
}

/* Prints the CPU time that the kernel charged, in nanoseconds. */
static void spin_and_sleep(void)
{
	struct timespec used;

	do
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	while (!used.tv_sec && used.tv_nsec < 100000000);
	nanosleep(&(struct timespec){ .tv_nsec = 150000000 }, NULL);
	fprintf(journal, "%ld\n", used.tv_sec * 1000000000 + used.tv_nsec);
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	char *text = NULL;
	size_t size;

	journal = open_memstream(&text, &size);
	prctl(PR_SET_NAME, "known");
	if (strcmp(mode, "child") == 0)
		_exit(write(50, data, 11) + write(40, data, 1) != 10);
	if (strcmp(mode, "calls") == 0)
		make_calls(argv[0]);
	else if (strcmp(mode, "random") == 0)
		shuffle_descriptors();
	else if (strcmp(mode, "pages") == 0)
		touch_pages(5000);
	else
		spin_and_sleep();
	prctl(PR_SET_NAME, strcmp(mode, "spin") == 0 ? "known" : "done");
	fclose(journal);
	fputs(text, stdout);
	free(text);
	return 0;
}
