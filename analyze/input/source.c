#include "analyze/input/source.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/log.h"

static ssize_t read_fully(const struct source *source, uint8_t *buffer, size_t size)
{
	size_t done = 0;

	while (done < size) {
		ssize_t got = read(source->fd, buffer + done, size - done);

		if (!got)
			break;
		if (got < 0 && errno != EINTR) {
			log_error("cannot read %s: %m", source->path);
			return -1;
		}
		done += (size_t)MAX(got, 0);
	}
	return (ssize_t)done;
}

bool source_open(struct source *source, const char *path)
{
	bool is_stdin = strcmp(path, "-") == 0;
	struct stat status;

	*source = (struct source){
		.path = is_stdin ? "standard input" : path,
		.fd = is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC),
	};
	if (source->fd < 0 || fstat(source->fd, &status) < 0)
		return fail("cannot open %s: %m.%s", source->path,
			    errno == ENOENT   ? " Name a trace, or make one with 'lrec record'."
			    : errno == EACCES ? " A recording belongs to the user who made it."
					      : "");
	source->is_directory = S_ISDIR(status.st_mode);
	source->size = S_ISREG(status.st_mode) ? status.st_size : -1;
	if (source->is_directory)
		return true;

	ssize_t got =
		read_fully(source, bytes_extend(&source->head, SOURCE_HEAD_SIZE), SOURCE_HEAD_SIZE);

	source->head.size = (size_t)MAX(got, 0);
	return got >= 0;
}

ssize_t source_read(struct source *source, void *buffer, size_t size)
{
	size_t from_head = 0;

	if (source->position < (int64_t)source->head.size) {
		from_head = MIN(size, source->head.size - (size_t)source->position);
		memcpy(buffer, source->head.data + source->position, from_head);
	}

	ssize_t got = read_fully(source, (uint8_t *)buffer + from_head, size - from_head);

	if (got < 0)
		return -1;
	source->position += got + (ssize_t)from_head;
	return got + (ssize_t)from_head;
}

void source_close(struct source *source)
{
	if (source->fd >= 0)
		close(source->fd);
	bytes_free(&source->head);
}
