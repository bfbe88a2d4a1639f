/*
 * `lrec why` records out of COMMAND's sight, and moves the recording to its place afterwards.
 * Otherwise `git clean` would delete it, and `tar` pack it.
 */
#pragma once

#include "common/base.h"

/* A new private folder; or NULL after a message. The caller frees it. */
char *staging_create(void);
/* Links or copies the recording to PATH, as directory_check() takes it. False after a message. */
bool staging_copy(const char *staged, const char *path, bool is_named);
/* Deletes the folder, and the recording if it has one. */
void staging_remove(const char *staged);
