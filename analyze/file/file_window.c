#include "analyze/file/file_window.h"

#include <unistd.h>

enum {
	WINDOW_SIZE = 128 << 10
};

const uint8_t *file_window_move(struct file_window *window, uint64_t offset, size_t size)
{
	if (offset > window->size || size > window->size - offset)
		return NULL;

	size_t wanted = (size_t)MIN(MAX(size, WINDOW_SIZE), window->size - offset);

	window->data.size = 0;

	ssize_t got = pread(window->fd, bytes_extend(&window->data, wanted), wanted, (off_t)offset);

	window->start = offset;
	window->data.size = (size_t)MAX(got, 0);
	return window->data.size >= size ? window->data.data : NULL;
}
