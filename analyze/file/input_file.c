#include "analyze/file/input_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyze/file/decompress.h"
#include "analyze/file/temporary.h"
#include "common/log.h"
#include "common/mem.h"

enum {
	COPY_SIZE = 256 << 10
};

static ssize_t read_file(void *context, uint8_t *buffer, size_t size)
{
	struct input_file *file = context;
	size_t done = 0;

	while (done < size) {
		ssize_t got = read(file->fd, buffer + done, size - done);

		if (!got)
			break;
		if (got < 0 && errno != EINTR) {
			log_error("cannot read %s: %m", file->path);
			return -1;
		}
		done += (size_t)MAX(got, 0);
	}
	file->file_position += (int64_t)done;
	return (ssize_t)done;
}

static ssize_t read_unpacked(struct input_file *file, uint8_t *buffer, size_t size)
{
	if (!file->layer_count)
		return read_file(file, buffer, size);

	ssize_t got = decompressor_read(file->layers[file->layer_count - 1], buffer, size);

	for (size_t i = 0; i < file->layer_count && !file->cut_short; i++) {
		file->cut_short = decompressor_was_cut_short(file->layers[i]);
		if (file->cut_short)
			log_warning("%s is cut short; reading what is there", file->path);
	}
	return got;
}

/* Peels off layers until the head shows none. */
static bool read_head(struct input_file *file)
{
	struct bytes *head = &file->head;

	file->position = file->file_position = 0;
	for (;;) {
		head->size = 0;

		ssize_t got =
			read_unpacked(file, bytes_extend(head, INPUT_HEAD_SIZE), INPUT_HEAD_SIZE);

		head->size = (size_t)MAX(got, 0);
		if (got < 0)
			return false;

		struct decompressor *inner =
			file->layer_count ? decompressor_new(file->path, head, decompressor_read,
							     file->layers[file->layer_count - 1])
					  : decompressor_new(file->path, head, read_file, file);

		file->size = file->layer_count ? -1 : file->file_size;
		if (!inner)
			return true;
		if (file->layer_count == MAX_LAYERS) {
			decompressor_free(inner);
			return fail("%s is packed more than %d times over. Unpack it first.",
				    file->path, MAX_LAYERS);
		}
		file->layers[file->layer_count++] = inner;
	}
}

static void drop_layers(struct input_file *file)
{
	while (file->layer_count)
		decompressor_free(file->layers[--file->layer_count]);
}

bool input_file_open(struct input_file *file, const char *path)
{
	return input_file_open_as(file, path, strcmp(path, "-") == 0 ? "standard input" : path);
}

bool input_file_open_as(struct input_file *file, const char *path, const char *name)
{
	bool is_stdin = strcmp(path, "-") == 0;
	struct stat status;

	*file = (struct input_file){
		.path = name,
		.location = path,
		.fd = is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC),
		.is_stdin = is_stdin,
		.size = -1,
	};
	if (file->fd < 0 || fstat(file->fd, &status) < 0)
		return fail("cannot open %s: %m.%s", file->path,
			    errno == ENOENT   ? " Name a trace, or make one with 'lrec record'."
			    : errno == EACCES ? " A recording belongs to the user who made it."
					      : "");
	file->is_directory = S_ISDIR(status.st_mode);

	/* The files of tracefs claim to be empty, and are treated like pipes. */
	bool is_file =
		S_ISREG(status.st_mode) && status.st_size && lseek(file->fd, 0, SEEK_CUR) == 0;

	file->file_size = is_file ? status.st_size : -1;
	return file->is_directory || read_head(file);
}

bool check_expansion(const char *path, int64_t packed_size, int64_t unpacked_size)
{
	return unpacked_size <= BOMB_SIZE || unpacked_size / BOMB_RATIO <= packed_size ||
	       fail("%s unpacks to over %d times its size, as a decompression bomb does. If it is "
		    "a "
		    "trace, unpack it first.",
		    path, BOMB_RATIO);
}

ssize_t input_file_read(struct input_file *file, void *buffer, size_t size)
{
	size_t from_head = 0;

	if (file->position < (int64_t)file->head.size) {
		from_head = MIN(size, file->head.size - (size_t)file->position);
		memcpy(buffer, file->head.data + file->position, from_head);
	}

	ssize_t got = read_unpacked(file, (uint8_t *)buffer + from_head, size - from_head);

	if (got < 0)
		return -1;
	got += (ssize_t)from_head;
	file->position += got;
	if (file->is_copying &&
	    !temporary_file_write(file->copy_fd, buffer, (size_t)got, file->path))
		return -1;
	return check_expansion(file->path, file->file_position, file->position) ? got : -1;
}

static bool start_copy(struct input_file *file)
{
	file->copy_fd = temporary_file_new(file->path);
	return file->is_copying = file->copy_fd >= 0;
}

static bool restart(struct input_file *file)
{
	drop_layers(file);
	if (lseek(file->fd, 0, SEEK_SET) < 0)
		return fail("cannot read %s again: %m", file->path);
	return read_head(file);
}

/* Copies the rest, and reads the copy from then on. */
static bool finish_copy(struct input_file *file)
{
	uint8_t *buffer = xmalloc(COPY_SIZE);
	ssize_t got;

	while ((got = input_file_read(file, buffer, COPY_SIZE)) > 0)
		continue;
	free(buffer);
	if (got < 0)
		return false;
	close(file->fd);
	file->fd = file->copy_fd;
	file->is_copying = false;
	file->file_size = file->position;
	return restart(file);
}

bool input_file_make_seekable(struct input_file *file)
{
	return file->size >= 0 || (start_copy(file) && finish_copy(file));
}

/* A pipe is copied as it is read, so that bad input is refused before it fills a disk. */
bool input_file_rewind(struct input_file *file)
{
	if (file->file_size < 0)
		return file->is_copying ? finish_copy(file) : start_copy(file);
	return !file->position || restart(file);
}

double input_file_progress(const struct input_file *file)
{
	if (file->file_size <= 0)
		return -1;
	return MIN((double)file->file_position / (double)file->file_size, 1);
}

void input_file_close(struct input_file *file)
{
	drop_layers(file);
	if (file->is_copying)
		close(file->copy_fd);
	if (file->fd >= 0)
		close(file->fd);
	bytes_free(&file->head);
}
