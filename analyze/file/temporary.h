/* Files and folders in $TMPDIR that are gone when lrec ends, however it ends. */
#pragma once

#include <sys/types.h>

#include "common/base.h"

/* PURPOSE, the input's name, is for the error that these report. This returns -1 then. */
int temporary_file_new(const char *purpose);
bool temporary_file_write(int fd, const void *data, size_t size, const char *purpose);

/* Starts as { 0 }. */
struct temporary_folder {
	char *path;
	pid_t remover;
	int lifeline; /* the remover acts when this is closed */
};

bool temporary_folder_new(struct temporary_folder *folder, const char *purpose);
void temporary_folder_free(struct temporary_folder *folder);
