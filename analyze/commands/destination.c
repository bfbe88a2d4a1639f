#include "analyze/commands/destination.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/log.h"
#include "common/mem.h"

static bool is_same_file(const char *path, const char *other)
{
	struct stat a, b;

	return stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

bool destination_open(struct destination *destination, const char *path, const char *input,
		      bool live)
{
	struct stat target;

	*destination = (struct destination){ .file = stdout, .path = "the output" };
	if (!path || strcmp(path, "-") == 0)
		return true;
	if (is_same_file(path, input))
		return fail("-o %s would overwrite the trace itself. Name another file.", path);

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
	if (destination->file)
		return true;
	log_error("cannot write %s: %m", path);
	free(destination->temporary);
	return false;
}

bool destination_open_beside(struct destination *destination, const char *path,
			     const text_list *inputs)
{
	size_t endangered = inputs->count - 1;

	while (endangered && !(path && is_same_file(path, inputs->at[endangered])))
		endangered--;
	return destination_open(destination, path, inputs->at[endangered], false);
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
