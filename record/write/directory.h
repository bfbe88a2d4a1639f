/* The directory of a recording: made privately, and never at the cost of anything else. */
#pragma once

#include <sys/types.h>

#include "common/base.h"

struct directory {
	const char *path;
	char *name, *old_name; /* within the parent */
	int parent_fd, fd;
	bool holds_recording; /* from an earlier run */
	bool is_named; /* by the user, who thereby lets the recording before last be deleted */
	bool exists;
	uid_t owner;
	gid_t group;
};

/* Checks that PATH can be used, and changes nothing. Call directory_close() whatever the result. */
bool directory_check(struct directory *directory, const char *path, bool is_named);
/* Moves an earlier recording aside and makes the directory. */
bool directory_create(struct directory *directory);
/* A new file in it, or -1 after an error message. */
int directory_create_file(const struct directory *directory, const char *name);
/* A new file in DIRECTORY_FD, with the same owner; or -1 with errno set. */
int directory_create_in(const struct directory *directory, int directory_fd, const char *name);
/* Links the file NAME from one folder into another, or else copies it. Returns 0 or an errno. */
int directory_link_file(const struct directory *directory, int from_fd, const char *name,
			int to_fd);
/* An O_PATH descriptor of another directory, reached with the same care; or -1 with errno set. */
int directory_open_other(const struct directory *directory, const char *path);
/* To the user who called sudo. False with errno set. */
bool directory_chown(const struct directory *directory, int fd);
/* Deletes the files of a recording, and nothing else. */
void directory_remove_files(int directory_fd);
void directory_close(struct directory *directory);
