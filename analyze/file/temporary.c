#include "analyze/file/temporary.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/folders.h"
#include "common/log.h"
#include "common/mem.h"

static bool fail_to_keep(const char *purpose)
{
	return fail("cannot keep a copy of %s in %s: %m. Set TMPDIR to a folder with room.",
		    purpose, temporary_root());
}

int temporary_file_new(const char *purpose)
{
	char *name = xasprintf("%s/lrec-XXXXXX", temporary_root());
	int fd = mkostemp(name, O_CLOEXEC);

	if (fd < 0)
		fail_to_keep(purpose);
	else
		unlink(name);
	free(name);
	return fd;
}

bool temporary_file_write(int fd, const void *data, size_t size, const char *purpose)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = write(fd, (const char *)data + done, size - done);

		if (written < 0 && errno != EINTR)
			return fail_to_keep(purpose);
		done += (size_t)MAX(written, 0);
	}
	return true;
}

/* A reader that closes lrec's output kills it, so a process of its own does the removing. */
static pid_t start_remover(const char *path, const int lifeline[2])
{
	pid_t pid = fork();

	if (pid != 0)
		return pid;

	sigset_t all;
	char byte;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	close(lifeline[1]);
	close(STDOUT_FILENO);
	while (read(lifeline[0], &byte, 1) > 0)
		continue;
	remove_tree(path);
	_exit(0);
}

bool temporary_folder_new(struct temporary_folder *folder, const char *purpose)
{
	int lifeline[2];
	uint64_t name[2];

	if (getentropy(name, sizeof(name)) < 0 || pipe2(lifeline, O_CLOEXEC) < 0)
		return fail_to_keep(purpose);
	folder->path =
		xasprintf("%s/lrec-%016" PRIx64 "%016" PRIx64, temporary_root(), name[0], name[1]);
	/* The remover comes first, so that no kill finds the folder without one. */
	folder->remover = start_remover(folder->path, lifeline);
	folder->lifeline = lifeline[1];
	close(lifeline[0]);
	return (folder->remover > 0 && mkdir(folder->path, 0700) == 0) || fail_to_keep(purpose);
}

void temporary_folder_free(struct temporary_folder *folder)
{
	/* A later remover may have inherited the lifeline, so closing it is not enough. */
	if (folder->remover > 0) {
		remove_tree(folder->path);
		kill(folder->remover, SIGKILL);
		waitpid(folder->remover, NULL, 0);
		close(folder->lifeline);
	}
	free(folder->path);
}
