/* A file that exists only in memory, for code that takes a path. */
#pragma once

#include "common/base.h"

struct memory_file {
	int fd;
	char path[32];
};

/* Close `fd` when done. */
struct memory_file memory_file_of(const void *data, size_t size);
