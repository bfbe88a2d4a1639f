#include "analyze/commands/destination.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/log.h"
#include "common/mem.h"
#include "common/sudo.h"

static bool is_same_file(const char *path, const char *other)
{
	struct stat a, b;

	return stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

static bool is_public(const char *input)
{
	struct stat file;

	return (strcmp(input, "-") == 0 ? fstat(STDIN_FILENO, &file) : stat(input, &file)) == 0 &&
	       file.st_mode & S_IROTH;
}

/* A file that its group may write is shared with that group on purpose. */
void destination_keep_private(const char *path, const char *const *inputs, size_t count)
{
	struct stat file;

	while (count && is_public(inputs[count - 1]))
		count--;
	if (!count)
		return;
	umask(umask(0) | S_IRWXG | S_IRWXO);
	if (stat(path, &file) == 0 && S_ISREG(file.st_mode))
		chmod(path, file.st_mode & (file.st_mode & S_IWGRP ? S_IRWXU | S_IRWXG : S_IRWXU));
}

void destination_give_to_caller(const char *path)
{
	uid_t user;
	gid_t group;

	if (sudo_caller(&user, &group))
		(void)!lchown(path, user, group);
}

static bool open_for(struct destination *destination, const char *path, const char *const *inputs,
		     size_t count, bool live)
{
	struct stat target;

	*destination = (struct destination){ .file = stdout, .path = "the output" };
	if (!path || strcmp(path, "-") == 0)
		return true;
	for (size_t i = 0; i < count; i++)
		if (is_same_file(path, inputs[i]))
			return fail("-o %s would overwrite the trace itself. Name another file.",
				    path);
	destination_keep_private(path, inputs, count);

	bool exists = lstat(path, &target) == 0;

	destination->path = path;
	if (live || (exists && !S_ISREG(target.st_mode))) {
		destination->file = fopen(path, "we");
	} else {
		destination->temporary = xasprintf("%s.%d.tmp", path, getpid());
		destination->file = fopen(destination->temporary, "wxe");
		if (destination->file && exists)
			fchmod(fileno(destination->file), target.st_mode & 0777);
	}
	if (destination->file && (destination->temporary || !exists))
		destination_give_to_caller(destination->temporary ? destination->temporary : path);
	if (destination->file)
		return true;
	log_error("cannot write %s: %m", path);
	free(destination->temporary);
	return false;
}

bool destination_open(struct destination *destination, const char *path, const char *input,
		      bool live)
{
	return open_for(destination, path, &input, 1, live);
}

bool destination_open_beside(struct destination *destination, const char *path,
			     const text_list *inputs)
{
	return open_for(destination, path, inputs->at, inputs->count, false);
}

enum exit_status destination_close(struct destination *destination, enum exit_status status)
{
	bool finished = status == STATUS_OK || status == STATUS_FAIL_IF;
	bool written = fflush(destination->file) == 0 && !ferror(destination->file);

	if (destination->file != stdout)
		written &= fclose(destination->file) == 0;
	if (destination->temporary && finished && written)
		written = rename(destination->temporary, destination->path) == 0;
	if (finished && !written) {
		log_error("cannot write %s: %m", destination->path);
		status = STATUS_FAILED;
	}
	if (destination->temporary && !(finished && written))
		unlink(destination->temporary);
	free(destination->temporary);
	return status;
}
