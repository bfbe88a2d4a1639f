/* Undoes one layer of a file: a compression, or an encoding of its text. */
#pragma once

#include <sys/types.h>

#include "common/bytes.h"

/* Like read(), but short only at the end. Returns -1 after reporting an error. */
typedef ssize_t byte_reader(void *context, uint8_t *buffer, size_t size);

struct decompressor;

/*
 * NULL if HEAD, the first bytes of a stream, shows no such layer. READ_MORE gives the bytes after
 * HEAD. PATH is for messages.
 */
struct decompressor *decompressor_new(const char *path, const struct bytes *head,
				      byte_reader *read_more, void *context);
void decompressor_free(struct decompressor *decompressor);

/* Its context is a decompressor. */
byte_reader decompressor_read;
/* True once the packed data has ended too early. */
bool decompressor_was_cut_short(const struct decompressor *decompressor);

/* Replaces OUT with what PACKED, in zlib's or zstd's form, holds. False if that is not whole. */
bool decompress_whole(const uint8_t *packed, size_t size, size_t limit, struct bytes *out);
