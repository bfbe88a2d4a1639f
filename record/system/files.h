/* Small helpers for files. */
#pragma once

#include <sys/stat.h>

#include "common/bytes.h"

/* Replaces OUT with the content of the file that FORMAT names. NULL with errno set, or the text. */
char *read_file(struct bytes *out, const char *format, ...) PRINTF_LIKE(2);

/* Opens those that are closed. Otherwise another file could get the number of stderr, and its
 * messages. */
void fill_standard_descriptors(void);

/* Closes *FD if it is open, and sets it to -1. */
void close_fd(int *fd);

/*
 * Opens NAME in DIRECTORY for reading, with further FLAGS, only if it is a regular file: opening a
 * device could have effects, and a FIFO might never open. -1 otherwise.
 */
int open_regular_file(int directory, const char *name, int flags, struct stat *status);

/* The first SIZE bytes of a file, to read and write. NULL with errno set. */
void *map_shared(int fd, size_t size);

/* As S_IFREG, or 0 if there is no such file. A file server, which may be dead, is not asked. */
mode_t file_type(const char *path);

/* The executable file that a shell would run for NAME, or NULL. The caller frees it. */
char *find_program(const char *name);
