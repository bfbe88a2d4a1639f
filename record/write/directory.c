/* Root often writes in a directory that others control, so every step is relative to an open fd. */
#include "record/write/directory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/format/chunk.h"
#include "common/log.h"
#include "common/mem.h"
#include "common/sudo.h"
#include "common/units.h"
#include "record/system/files.h"

/* It has git ignore the directory, wherever that is. */
#define IGNORE_FILE ".gitignore"
#define IGNORE_ALL "*\n"

struct contents {
	size_t own, foreign;
	bool snapshots; /* among the foreign */
};

static bool is_trusted(const struct directory *directory, const struct stat *file)
{
	return file->st_uid == 0 || file->st_uid == geteuid() || file->st_uid == directory->owner;
}

/* Where others can write, their symbolic links are not followed: -1 with EPERM. */
static int open_child(const struct directory *directory, int parent_fd, const char *name)
{
	int fd = openat(parent_fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct stat here, next;

	if (fd < 0 || fstat(fd, &next) < 0 || !S_ISLNK(next.st_mode))
		return fd;
	close(fd);
	if (is_trusted(directory, &next) ||
	    (fstat(parent_fd, &here) == 0 && !(here.st_mode & (S_IWGRP | S_IWOTH))))
		return openat(parent_fd, name, O_PATH | O_CLOEXEC);
	errno = EPERM;
	return -1;
}

int directory_open_other(const struct directory *directory, const char *path)
{
	char *copy = xasprintf("%s/.", path), *rest;
	int fd = open(path[0] == '/' ? "/" : ".", O_PATH | O_CLOEXEC), error = errno;

	for (const char *name = strtok_r(copy, "/", &rest); name && fd >= 0;
	     name = strtok_r(NULL, "/", &rest)) {
		int parent_fd = fd;

		fd = open_child(directory, parent_fd, name);
		error = errno;
		close(parent_fd);
	}
	free(copy);
	errno = error;
	return fd;
}

/* Moves `parent_fd` down to NAME. */
static bool descend(struct directory *directory, const char *name)
{
	int fd = open_child(directory, directory->parent_fd, name);

	if (fd < 0 && errno == EPERM)
		return fail("will not record to %s: '%s' is another user's symbolic link in a "
			    "shared directory",
			    directory->path, name);
	if (fd < 0)
		return fail("cannot record to %s: '%s': %s", directory->path, name,
			    strerror(errno));
	close(directory->parent_fd);
	directory->parent_fd = fd;
	return true;
}

static bool open_parent(struct directory *directory)
{
	char *copy = xstrdup(directory->path), *rest;
	const char *name = strtok_r(copy, "/", &rest);
	bool ok = true;

	directory->parent_fd = open(directory->path[0] == '/' ? "/" : ".", O_PATH | O_CLOEXEC);
	for (const char *next; ok && name && (next = strtok_r(NULL, "/", &rest)); name = next)
		ok = descend(directory, name);
	if (ok && (!name || strcmp(name, ".") == 0 || strcmp(name, "..") == 0))
		ok = fail("cannot record to '%s': name a directory for lrec to make, as in -o "
			  "lrec.data",
			  directory->path);
	if (ok) {
		directory->name = xstrdup(name);
		directory->old_name = xasprintf("%s.old", name);
	}
	free(copy);
	return ok;
}

static bool has_recording_name(const char *name)
{
	size_t stem = strcspn(name, ".");

	if (strspn(name + stem, ".0123456789") != strlen(name + stem))
		return false;
	return strncmp(name, RECORDING_EVENTS_PREFIX, strlen(RECORDING_EVENTS_PREFIX)) == 0 ||
	       (stem == strlen(RECORDING_NOTES_FILE) &&
		strncmp(name, RECORDING_NOTES_FILE, stem) == 0);
}

/* A recorder that was killed or had no room can leave less than all of TEXT. */
static bool starts_like(int directory_fd, const char *name, const char *text, size_t length)
{
	char start[8];
	struct stat file;
	int fd = open_regular_file(directory_fd, name, O_NOFOLLOW, &file);
	ssize_t size = fd < 0 ? -1 : read(fd, start, MIN(length, sizeof(start)));

	close_fd(&fd);
	return size >= 0 && memcmp(start, text, (size_t)size) == 0;
}

static bool is_recording_file(int directory_fd, const char *name)
{
	return has_recording_name(name) &&
	       starts_like(directory_fd, name, CHUNK_MAGIC, strlen(CHUNK_MAGIC));
}

static bool is_ignore_file(int directory_fd, const char *name)
{
	return strcmp(name, IGNORE_FILE) == 0 &&
	       starts_like(directory_fd, name, IGNORE_ALL, sizeof(IGNORE_ALL));
}

static struct contents scan_contents(int directory_fd, bool remove_own)
{
	DIR *listing = fdopendir(openat(directory_fd, ".", O_RDONLY | O_CLOEXEC));
	struct contents contents = { .foreign = !listing };

	for (const struct dirent *entry; listing && (entry = readdir(listing));) {
		if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
			continue;
		if (is_ignore_file(directory_fd, entry->d_name)) {
			if (remove_own)
				unlinkat(directory_fd, entry->d_name, 0);
			continue;
		}
		if (!is_recording_file(directory_fd, entry->d_name)) {
			contents.foreign++;
			contents.snapshots |= strncmp(entry->d_name, SNAPSHOT_PREFIX,
						      strlen(SNAPSHOT_PREFIX)) == 0;
			continue;
		}
		contents.own++;
		if (remove_own)
			unlinkat(directory_fd, entry->d_name, 0);
	}
	if (listing)
		closedir(listing);
	return contents;
}

void directory_remove_files(int directory_fd)
{
	scan_contents(directory_fd, true);
}

static int open_directory(const struct directory *directory, const char *name)
{
	return openat(directory->parent_fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static bool check_old(const struct directory *directory)
{
	int fd = open_directory(directory, directory->old_name);
	struct contents contents =
		fd < 0 ? (struct contents){ .foreign = errno != ENOENT } : scan_contents(fd, false);

	close_fd(&fd);
	return !contents.foreign || (!directory->is_named && contents.own) ||
	       fail("the recording in %s would replace %s, which holds %s; move that away, or "
		    "choose "
		    "another place with -o",
		    directory->path, directory->old_name,
		    contents.snapshots ? "snapshots" : "something other than a recording");
}

/* A recorder holds this lock for as long as it writes. Not every file system has locks. */
static bool lock(const struct directory *directory)
{
	return flock(directory->fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK ||
	       fail("another lrec is recording to %s; choose another place with -o",
		    directory->path);
}

static bool refuse_foreign(const struct directory *directory)
{
	return fail("%s exists and is not a recording, so it is left alone; choose another place "
		    "with -o",
		    directory->path);
}

static bool check_existing(struct directory *directory)
{
	struct contents contents = scan_contents(directory->fd, false);
	struct stat status;

	directory->exists = true;
	directory->holds_recording = contents.own;
	if (!lock(directory))
		return false;
	if (contents.own)
		return check_old(directory);
	return (!contents.foreign && fstat(directory->fd, &status) == 0 &&
		is_trusted(directory, &status) && !(status.st_mode & S_ISVTX)) ||
	       refuse_foreign(directory);
}

bool directory_check(struct directory *directory, const char *path, bool is_named)
{
	*directory = (struct directory){ .path = path,
					 .is_named = is_named,
					 .parent_fd = -1,
					 .fd = -1,
					 .owner = geteuid(),
					 .group = getegid() };
	sudo_caller(&directory->owner, &directory->group);
	if (!open_parent(directory))
		return false;

	directory->fd = open_directory(directory, directory->name);
	if (directory->fd >= 0)
		return check_existing(directory);

	int error = errno;
	struct stat file;

	if (fstatat(directory->parent_fd, directory->name, &file, AT_SYMLINK_NOFOLLOW) == 0 &&
	    !S_ISDIR(file.st_mode))
		return refuse_foreign(directory);
	return error == ENOENT || fail("cannot record to %s: %s", path, strerror(error));
}

/* It gets the number after the highest, so that the numbers sort by age. */
static bool number_old(const struct directory *directory)
{
	DIR *listing = fdopendir(open_directory(directory, "."));
	size_t length = strlen(directory->name);
	int64_t highest = 0, number;

	for (const struct dirent *entry; listing && (entry = readdir(listing));)
		if (strncmp(entry->d_name, directory->name, length) == 0 &&
		    entry->d_name[length] == '.' &&
		    parse_integer(entry->d_name + length + 1, &number) && number < INT32_MAX)
			highest = MAX(highest, number);
	if (listing)
		closedir(listing);

	char *name = xasprintf("%s.%" PRId64, directory->name, highest + 1);
	bool ok = renameat(directory->parent_fd, directory->old_name, directory->parent_fd, name) ==
			  0 ||
		  fail("cannot rename %s to %s: %s", directory->old_name, name, strerror(errno));

	free(name);
	return ok;
}

static bool make_room_for_old(const struct directory *directory)
{
	int old = open_directory(directory, directory->old_name);
	bool holds_recording = old >= 0 && scan_contents(old, false).own;

	if (old >= 0 && (directory->is_named || !holds_recording))
		directory_remove_files(old);
	close_fd(&old);
	if (holds_recording && directory->is_named)
		log_info("the recording in %s takes the place of that in %s, which is deleted",
			 directory->path, directory->old_name);
	return !holds_recording || directory->is_named || number_old(directory);
}

static bool move_aside(struct directory *directory)
{
	if (!make_room_for_old(directory))
		return false;
	if (renameat(directory->parent_fd, directory->name, directory->parent_fd,
		     directory->old_name) < 0)
		return fail("cannot rename the earlier recording %s to %s: %s", directory->path,
			    directory->old_name, strerror(errno));
	close_fd(&directory->fd);
	directory->exists = false;
	return true;
}

bool directory_chown(const struct directory *directory, int fd)
{
	return directory->owner == geteuid() || fchown(fd, directory->owner, directory->group) == 0;
}

bool directory_create(struct directory *directory)
{
	if (directory->holds_recording && !move_aside(directory))
		return false;
	if (!directory->exists) {
		if (mkdirat(directory->parent_fd, directory->name, S_IRWXU) == 0)
			directory->fd = open_directory(directory, directory->name);
		if (directory->fd < 0)
			return fail("cannot make %s: %s", directory->path, strerror(errno));
	}
	if (fchmod(directory->fd, S_IRWXU) < 0)
		log_warning("cannot make %s private: %s", directory->path, strerror(errno));
	if (!directory_chown(directory, directory->fd))
		log_warning("cannot give %s to the user who called sudo: %s", directory->path,
			    strerror(errno));
	if (!lock(directory))
		return false;

	int ignore = directory_create_in(directory, directory->fd, IGNORE_FILE);

	if (ignore >= 0)
		(void)!write(ignore, IGNORE_ALL, strlen(IGNORE_ALL));
	close_fd(&ignore);
	return true;
}

int directory_create_in(const struct directory *directory, int directory_fd, const char *name)
{
	int fd = openat(directory_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
			S_IRUSR | S_IWUSR);

	if (fd >= 0)
		directory_chown(directory, fd);
	return fd;
}

int directory_create_file(const struct directory *directory, const char *name)
{
	int fd = directory_create_in(directory, directory->fd, name);

	if (fd < 0)
		log_error("cannot create %s/%s: %s", directory->path, name, strerror(errno));
	return fd;
}

static int copy_file(const struct directory *directory, int from_fd, const char *name, int to_fd)
{
	enum {
		STEP = 1 << 30
	};
	int from = openat(from_fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	int to = from < 0 ? -1 : directory_create_in(directory, to_fd, name);
	ssize_t copied = to < 0 ? -1 : 1;

	while (copied > 0)
		copied = sendfile(to, from, NULL, STEP);

	int error = copied < 0 ? errno : 0;

	close_fd(&from);
	if (to >= 0 && close(to) < 0 && !error)
		error = errno;
	return error;
}

int directory_link_file(const struct directory *directory, int from_fd, const char *name, int to_fd)
{
	return linkat(from_fd, name, to_fd, name, 0) == 0
		       ? 0
		       : copy_file(directory, from_fd, name, to_fd);
}

void directory_close(struct directory *directory)
{
	close_fd(&directory->fd);
	close_fd(&directory->parent_fd);
	free(directory->name);
	free(directory->old_name);
}
