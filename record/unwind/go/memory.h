/* Reads many small pieces of another process's memory at once. */
#pragma once

#include "common/bytes.h"

#define MOST_SPANS 256

struct span {
	uint64_t address;
	size_t size;
	const uint8_t *data; /* NULL if it could not be read */
};

/* Sets each span's `data`, which lies in BUFFER. */
void memory_gather(int32_t pid, struct span *spans, size_t count, struct bytes *buffer);
