#include "analyze/input/extract.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyze/file/temporary.h"
#include "common/lazy_library.h"
#include "common/log.h"
#include "common/mem.h"

/* The library brings in libxml2 and ICU, which take longer to load than most reports to run. */
/* clang-format off */
#define ARCHIVE_FUNCTIONS(X) \
	X(entry_filetype) X(entry_hardlink) X(entry_is_encrypted) X(entry_pathname) \
	X(error_string) X(read_data) \
	X(read_free) X(read_new) X(read_next_header) X(read_open_fd) X(read_support_format_7zip) \
	X(read_support_format_tar) X(read_support_format_zip)
/* clang-format on */

struct libarchive {
#define DECLARE(name) __typeof__(archive_##name) *(name);
	ARCHIVE_FUNCTIONS(DECLARE)
#undef DECLARE
};

enum {
	COPY_SIZE = 64 << 10,
	ZIP_END_SIZE = 22 + UINT16_MAX, /* its last record, with the longest comment */
};

struct extraction {
	struct libarchive library;
	struct archive *archive;
	const struct input_file *file;
	const char *folder;
	int64_t packed_size, size, members;
	char buffer[ZIP_END_SIZE];
};

bool is_archive(const struct bytes *head)
{
	return (head->size >= 6 && (memcmp(head->data, "PK\3\4", 4) == 0 ||
				    memcmp(head->data, "7z\xbc\xaf\x27\x1c", 6) == 0)) ||
	       (head->size >= 512 && memcmp(head->data + 257, "ustar", 5) == 0);
}

bool leaves_folder(const char *path)
{
	for (const char *part = path; part; part = strchr(part, '/') ? strchr(part, '/') + 1 : NULL)
		if (strcspn(part, "/") == 2 && strncmp(part, "..", 2) == 0)
			return true;
	return false;
}

/* Makes its folders, and returns its path. No symbolic link is ever made, so none can lead out. */
static char *make_place(struct extraction *self, const char *name)
{
	char *path = xasprintf("%s/%s", self->folder, name);
	int depth = 0;

	for (char *slash = path + strlen(self->folder);
	     (slash = strchr(slash + 1, '/')) && depth++ < MAX_MEMBER_DEPTH; *slash = '/') {
		*slash = '\0';
		self->members += mkdir(path, S_IRWXU) == 0;
	}
	/* An earlier member of this name may have links, which keep its content. */
	unlink(path);
	return path;
}

/* *FD is -1 for a member whose name has no place here. */
static bool create_member(struct extraction *self, const char *name, int *fd)
{
	char *path = make_place(self, name);

	*fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);

	bool ok = *fd >= 0 || errno == ENOENT || errno == ENOTDIR || errno == EISDIR ||
		  errno == ENAMETOOLONG ||
		  fail("cannot unpack %s into %s: %m. Set TMPDIR to a folder with room.",
		       self->file->path, self->folder);

	free(path);
	return ok;
}

static bool count_bytes(struct extraction *self, int64_t size)
{
	return check_expansion(self->file->path,
			       MIN(self->packed_size, lseek(self->file->fd, 0, SEEK_CUR)),
			       self->size += size);
}

/* Snapshots share their files, which tar stores once. */
static bool link_member(struct extraction *self, const char *name, const char *target)
{
	if (strcmp(name, target) == 0)
		return true;

	char *path = make_place(self, name), *earlier = xasprintf("%s/%s", self->folder, target);
	struct stat status;
	bool ok = !leaves_folder(target) && stat(earlier, &status) == 0;

	if (!ok)
		log_error("%s: its member '%s' is a link to '%s', which it lacks. Pack it again.",
			  self->file->path, name, target);
	else if (link(earlier, path) < 0)
		ok = fail("cannot unpack %s into %s: %m. Set TMPDIR to a folder that takes hard "
			  "links.",
			  self->file->path, self->folder);
	free(path);
	free(earlier);
	return ok && count_bytes(self, status.st_size);
}

/* False after reporting an error. *RESULT is negative if the library failed. */
static bool extract_member(struct extraction *self, struct archive_entry *entry, la_ssize_t *result)
{
	const char *name = self->library.entry_pathname(entry), *path = self->file->path;

	if (self->library.entry_is_encrypted(entry))
		return fail("%s has a password. Unpack it first.", path);
	if (++self->members > MAX_MEMBERS)
		return fail("%s has over %d members. Unpack it, and name the trace.", path,
			    MAX_MEMBERS);

	const char *target = self->library.entry_hardlink(entry);
	bool has_place = name && !leaves_folder(name), ok = true;
	int fd = -1;

	if (has_place && target)
		ok = link_member(self, name, target);
	else if (has_place && self->library.entry_filetype(entry) == AE_IFREG)
		ok = create_member(self, name, &fd);
	/* Passing over a member takes as long as reading it, so the limit holds for all. */
	while (ok &&
	       (*result = self->library.read_data(self->archive, self->buffer, COPY_SIZE)) > 0)
		ok = count_bytes(self, *result) &&
		     (fd < 0 || temporary_file_write(fd, self->buffer, (size_t)*result, path));
	if (fd >= 0)
		close(fd);
	return ok;
}

/* The library gives up on damage as it does on an early end. A whole zip has its last record. */
static bool ends_early(struct extraction *self)
{
	const struct input_file *file = self->file;

	if (memcmp(file->head.data, "PK", 2) != 0)
		return lseek(file->fd, 0, SEEK_CUR) >= file->size;

	ssize_t size =
		pread(file->fd, self->buffer, ZIP_END_SIZE, MAX(file->size - ZIP_END_SIZE, 0));

	return size > 0 && !memmem(self->buffer, (size_t)size, "PK\5\6", 4);
}

static bool extract_members(struct extraction *self, bool *is_cut)
{
	const struct libarchive *library = &self->library;
	struct archive_entry *entry;

	library->read_support_format_zip(self->archive);
	library->read_support_format_tar(self->archive);
	library->read_support_format_7zip(self->archive);
	lseek(self->file->fd, 0, SEEK_SET);

	la_ssize_t result = library->read_open_fd(self->archive, self->file->fd, COPY_SIZE);

	while (result == ARCHIVE_OK &&
	       ((result = library->read_next_header(self->archive, &entry)) == ARCHIVE_OK ||
		result == ARCHIVE_WARN))
		if (!extract_member(self, entry, &result))
			return false;
	*is_cut = result < 0 || self->file->cut_short;
	if (result < 0 && (result != ARCHIVE_FATAL || !ends_early(self))) {
		const char *reason = library->error_string(self->archive);

		return fail("%s cannot be unpacked: %.*s. Copy the file again, in binary mode.",
			    self->file->path, reason ? (int)strcspn(reason, "\n") : 7,
			    reason ? reason : "damaged");
	}
	if (result < 0 && !self->file->cut_short)
		log_warning("%s is cut short; reading what is there", self->file->path);
	return true;
}

bool extract_archive(struct input_file *file, const char *folder, bool *is_cut)
{
#define LOCATE(name) { "archive_" #name, offsetof(struct libarchive, name) },
	static const struct lazy_function functions[] = { ARCHIVE_FUNCTIONS(LOCATE) };
#undef LOCATE
	struct extraction self = { .file = file, .folder = folder };
	const char *failure = lazy_library_load("libarchive.so.13", functions,
						ARRAY_SIZE(functions), &self.library);

	if (failure)
		return fail(
			"%s is an archive, which takes libarchive to read (%s). Unpack it, or on "
			"Debian: apt install libarchive13",
			file->path, failure);

	/* Of an archive that was packed in turn, this is the outer size. */
	self.packed_size = file->file_size >= 0 ? file->file_size : INT64_MAX;
	if (!input_file_make_seekable(file))
		return false;
	self.archive = self.library.read_new();

	bool ok = self.archive && extract_members(&self, is_cut);

	self.library.read_free(self.archive);
	return ok;
}
