/* Finds the trace in a zip, tar or 7-Zip archive. */
#pragma once

#include "analyze/file/input_file.h"
#include "analyze/file/temporary.h"

/* Starts as { 0 }, and outlives the file. */
struct unpacked_archive {
	struct temporary_folder folder;
	char *archive_path, *location;
};

/*
 * As input_file_open(), but an archive gives way to the trace in it. "ARCHIVE/MEMBER" chooses one
 * of several. Close the file and free ARCHIVE either way.
 */
bool open_through_archive(struct input_file *file, const char *path,
			  struct unpacked_archive *archive);
void unpacked_archive_free(struct unpacked_archive *archive);
