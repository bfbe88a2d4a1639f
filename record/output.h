/* The directory of a recording: made privately, and never at the cost of anything else. */
#pragma once

#include <sys/types.h>

#include "common/base.h"

#define SNAPSHOT_PREFIX "snapshot-"

struct output {
	const char *path;
	char *name, *old_name; /* within the parent */
	int parent_fd, fd;
	bool holds_recording; /* from an earlier run */
	bool exists;
	uid_t owner;
	gid_t group;
};

/* Checks that PATH can be used, and changes nothing. Call output_close() whatever the result. */
bool output_check(struct output *output, const char *path);
/* Moves an earlier recording aside and makes the directory. */
bool output_create(struct output *output);
/* A new file in it, or -1 after an error message. */
int output_create_file(const struct output *output, const char *name);
/* A new file in DIRECTORY, with the same owner; or -1 with errno set. */
int output_create_in(const struct output *output, int directory, const char *name);
/* To the user who called sudo. False with errno set. */
bool output_hand_over(const struct output *output, int fd);
/* Deletes the files of a recording, and nothing else. */
void output_remove_files(int directory);
void output_close(struct output *output);
