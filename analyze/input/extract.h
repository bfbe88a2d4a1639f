/* Unpacks a zip, tar or 7-Zip archive with libarchive. */
#pragma once

#include "analyze/file/input_file.h"

#define MAX_MEMBERS 50000
#define MAX_MEMBER_DEPTH 32

bool is_archive(const struct bytes *head);
/* True of a relative path with a "..". */
bool leaves_folder(const char *path);
/* Writes its plain files into FOLDER. It reports its errors, and warns if it sets *IS_CUT. */
bool extract_archive(struct input_file *file, const char *folder, bool *is_cut);
