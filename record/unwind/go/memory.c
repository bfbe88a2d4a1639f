#include "record/unwind/go/memory.h"

#include <sys/uio.h>

/* Copying this much costs less than starting another piece. It is too small to hide a page. */
#define WIDEST_GAP 2048

/* The kernel stops at a piece that fails. Those are left with no length. */
static void read_pieces(int32_t pid, struct iovec *pieces, size_t count, struct bytes *buffer)
{
	for (size_t next = 0, offset = 0; next < count; next++) {
		struct iovec rest = { buffer->data + offset, buffer->size - offset };
		ssize_t got = process_vm_readv(pid, &rest, 1, pieces + next, count - next, 0);
		size_t end = offset + (size_t)MAX(got, 0);

		for (; next < count && offset + pieces[next].iov_len <= end; next++)
			offset += pieces[next].iov_len;
		if (next < count) {
			offset += pieces[next].iov_len;
			pieces[next].iov_len = 0;
		}
	}
}

void memory_gather(int32_t pid, struct span *spans, size_t count, struct bytes *buffer)
{
	struct iovec pieces[MOST_SPANS];
	size_t offsets[MOST_SPANS], piece_of[MOST_SPANS], used = 0, total = 0;

	for (size_t i = 0; i < count; i++) {
		uint64_t gap = i ? spans[i].address - spans[i - 1].address - spans[i - 1].size : 0;

		if (!i || gap > WIDEST_GAP) {
			pieces[used++] = (struct iovec){ (void *)(uintptr_t)spans[i].address, 0 };
			gap = 0;
		}
		piece_of[i] = used - 1;
		pieces[used - 1].iov_len += (size_t)gap + spans[i].size;
		offsets[i] = total + (size_t)gap;
		total = offsets[i] + spans[i].size;
	}
	buffer->size = 0;
	bytes_extend(buffer, total);
	read_pieces(pid, pieces, used, buffer);
	for (size_t i = 0; i < count; i++)
		spans[i].data = pieces[piece_of[i]].iov_len ? buffer->data + offsets[i] : NULL;
}
