/* The bytes of an input: a file, standard input or a directory. */
#pragma once

#include <sys/types.h>

#include "common/bytes.h"

#define SOURCE_HEAD_SIZE (64 << 10)

struct source {
	const char *path; /* for messages */
	bool is_directory;
	int fd;
	int64_t size;      /* of a regular file, which `fd` can read at any offset; otherwise -1 */
	struct bytes head; /* the first bytes, for probes: SOURCE_HEAD_SIZE, or all there are */
	int64_t position;  /* of the next source_read() */
};

/* "-" is standard input. These report their errors. */
bool source_open(struct source *source, const char *path);
/* Reads from the very start, the head included. Short only at the end; -1 on failure. */
ssize_t source_read(struct source *source, void *buffer, size_t size);
void source_close(struct source *source);
