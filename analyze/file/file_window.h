/* Reads a file's records one after another, without a system call for each. */
#pragma once

#include "common/bytes.h"

/* Set `fd` and `size`, and the rest to zero. */
struct file_window {
	int fd;
	uint64_t size; /* of the file */
	uint64_t start;
	struct bytes data;
};

const uint8_t *file_window_move(struct file_window *window, uint64_t offset, size_t size);

/* Valid until the next call. NULL unless the file has all of them. */
static inline const uint8_t *file_window_at(struct file_window *window, uint64_t offset,
					    size_t size)
{
	uint64_t within = offset - window->start;

	return likely(within < window->data.size && size <= window->data.size - within)
		       ? window->data.data + within
		       : file_window_move(window, offset, size);
}
