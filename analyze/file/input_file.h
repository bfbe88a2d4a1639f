/* The bytes of an input: a file, standard input or a directory. Packed files come out unpacked. */
#pragma once

#include <sys/types.h>

#include "common/bytes.h"

#define INPUT_HEAD_SIZE (64 << 10)
#define MAX_LAYERS 4
/* Data that unpacks to more than both of these is refused as a decompression bomb. */
#define BOMB_SIZE (64 << 20)
#define BOMB_RATIO 500

/* It must not be moved while it is open. */
struct input_file {
	const char *path;     /* for messages */
	const char *location; /* where it was opened */
	bool is_directory, is_stdin;
	int fd;
	int64_t size;      /* if `fd` can read the unpacked bytes at any offset; otherwise -1 */
	struct bytes head; /* the first bytes, for probes: INPUT_HEAD_SIZE, or all there are */
	int64_t position;  /* of the next input_file_read() */
	bool cut_short;    /* its packed data ended too early; a warning has said so */

	/* Private. */
	int64_t file_size, file_position; /* the size is -1 for a pipe */
	struct decompressor *layers[MAX_LAYERS];
	size_t layer_count;
	bool is_copying; /* all that is read, to `copy_fd` */
	int copy_fd;
};

/* "-" is standard input. These report their errors. */
bool input_file_open(struct input_file *file, const char *path);
/* Messages call it NAME. */
bool input_file_open_as(struct input_file *file, const char *path, const char *name);
/* Reads from the very start, the head included. Short only at the end; -1 on failure. */
ssize_t input_file_read(struct input_file *file, void *buffer, size_t size);
/*
 * Before the first read: makes `fd` and `size` usable. A pipe or a packed file is copied to an
 * unlinked file in $TMPDIR.
 */
bool input_file_make_seekable(struct input_file *file);
/* Goes back to the start. To read a pipe twice, call it before the first read too. */
bool input_file_rewind(struct input_file *file);
/* The share that was read so far, from 0 to 1, or -1 if unknown. */
double input_file_progress(const struct input_file *file);
void input_file_close(struct input_file *file);

/* Reports an error if the sizes are those of a bomb. */
bool check_expansion(const char *path, int64_t packed_size, int64_t unpacked_size);
