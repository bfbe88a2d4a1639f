#include "analyze/model/syscalls/files.h"

#include <limits.h>
#include <sys/socket.h>

#include "common/pattern.h"

#define CUT_MARK "..."

static struct file *allocate(size_t length)
{
	struct file *file = xcalloc(1, sizeof(*file) + length + 1);

	file->references = 1;
	return file;
}

struct file *file_new(const char *path, enum fd_class class)
{
	size_t length = strlen(path);
	struct file *file = allocate(length);

	memcpy(file->path, path, length + 1);
	file->class = class;
	if (text_starts_with(path, "socket") && strcmp(path, "socket:netlink") != 0 &&
	    strcmp(path, "socket:alg") != 0)
		file->role = ROLE_UNKNOWN;
	return file;
}

/* The trace has nothing but the name to go by. */
static enum fd_class class_of_path(const char *path)
{
	static const char *const disks[] = { "sd",      "vd",    "xvd",   "nvme", "mmcblk",
					     "md",      "dm-",   "loop",  "nbd",  "rbd",
					     "mapper/", "disk/", "block/" };

	if (!text_starts_with(path, "/dev/"))
		return text_starts_with(path, "/proc/") || text_starts_with(path, "/sys/")
			       ? FD_OTHER
			       : FD_DISK;
	for (size_t i = 0; i < ARRAY_SIZE(disks); i++)
		if (text_starts_with(path + strlen("/dev/"), disks[i]))
			return FD_DISK;
	return FD_OTHER;
}

static bool has_cut_mark(const struct trace *trace, const char *name, size_t length)
{
	size_t mark = strlen(CUT_MARK);

	return trace->path_limit && length >= MAX(trace->path_limit, mark) &&
	       memcmp(name + length - mark, CUT_MARK, mark) == 0;
}

struct file *file_opened(const struct trace *trace, const struct file *directory, const char *name,
			 size_t length)
{
	if (!length || (length == strlen("(fault)") && memcmp(name, "(fault)", length) == 0))
		return NULL;

	size_t prefix = directory && name[0] != '/' ? strlen(directory->path) : 0;

	if (prefix && directory->cut)
		return file_hold((struct file *)directory);

	bool has_slash = !prefix || directory->path[prefix - 1] == '/';
	size_t whole = prefix + !has_slash + length, kept = MIN(whole, PATH_MAX);
	struct file *file = allocate(kept + strlen(CUT_MARK));

	snprintf(file->path, kept + 1, "%s%s%.*s", prefix ? directory->path : "",
		 has_slash ? "" : "/", (int)MIN(length, PATH_MAX), name);
	if (kept < whole)
		memcpy(file->path + kept, CUT_MARK, sizeof(CUT_MARK));
	file->cut = kept < whole || has_cut_mark(trace, name, length);
	file->class = class_of_path(file->path);
	return file;
}

struct file *file_socket(uint64_t family)
{
	switch (family) {
	case AF_UNIX:
		return file_new("socket:unix", FD_OTHER);
	case AF_NETLINK:
		return file_new("socket:netlink", FD_OTHER);
	case AF_ALG:
		return file_new("socket:alg", FD_OTHER);
	case AF_INET:
		return file_new("socket:inet", FD_NETWORK);
	case AF_INET6:
		return file_new("socket:inet6", FD_NETWORK);
	case AF_PACKET:
		return file_new("socket:packet", FD_NETWORK);
	default:
		return file_new("socket", FD_NETWORK);
	}
}

/* A name from /proc has the listener's own inode number in it. */
struct file *file_accepted(struct file *listener)
{
	if (!listener)
		return NULL;

	struct file *file =
		file_new(strchr(listener->path, '[') ? "socket" : listener->path, listener->class);

	file->role = ROLE_IN;
	file->endpoint = listener->endpoint;
	return file;
}

const char *file_interned_path(struct trace *trace, struct file *file)
{
	if (file && (!file->interned || file->interned_in != trace->strings.sweeps)) {
		file->interned = trace_transient(trace, file->path, strlen(file->path));
		file->interned_in = trace->strings.sweeps;
	}
	return file ? file->interned : NULL;
}
