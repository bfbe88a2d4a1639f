#include "record/unwind/binaries.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

#include "common/hash.h"
#include "common/live_thread.h"
#include "record/system/files.h"

#define KEY_OF_NOTHING 1
#define KEY_OF_VDSO 2

enum {
	MOST_MEMORY = 64 << 20
};

/* Takes over PATH. A file that has taken the name of the mapped one has another INODE. */
static int try_path(char *path, uint64_t inode, struct stat *status)
{
	int fd = open_regular_file(AT_FDCWD, path, 0, status);

	if (fd >= 0 && inode && status->st_ino != inode)
		close_fd(&fd);
	free(path);
	return fd;
}

/* The link in map_files reaches a file that was deleted, or that lies in a container. */
static int try_mapping(int32_t tid, const struct mapping *mapping, struct stat *status)
{
	char *link = xasprintf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, mapping->start,
			       mapping->end);
	const char *path = mapping->file->path;
	char target[PATH_MAX];
	ssize_t length = readlink(link, target, sizeof(target));

	/* The inode that a stacked file system shows is not the mapped one, so the name must do. */
	bool has_name = length >= (ssize_t)strlen(path) && memcmp(target, path, strlen(path)) == 0;

	return try_path(link, has_name ? 0 : mapping->file->inode, status);
}

int mapping_open(int32_t pid, const struct mapping *mapping, struct stat *status)
{
	const struct mapped_file *file = mapping->file;
	int32_t tid = live_thread_of(pid);
	int fd = try_mapping(tid, mapping, status);

	if (fd < 0)
		fd = try_path(xasprintf("/proc/%d/root%s", tid, file->path), file->inode, status);
	return fd < 0 ? try_path(xstrdup(file->path), file->inode, status) : fd;
}

static uint64_t key_of(const struct stat *status)
{
	const uint64_t identity[] = { status->st_dev, status->st_ino, (uint64_t)status->st_size,
				      (uint64_t)status->st_mtim.tv_sec,
				      (uint64_t)status->st_mtim.tv_nsec };

	return XXH3_64bits(identity, sizeof(identity));
}

static struct binary *load(struct binaries *binaries, int32_t pid, struct mapping *mapping)
{
	bool is_vdso = mapping_is_vdso(mapping);
	struct stat status;
	int fd = is_vdso ? -1 : mapping_open(pid, mapping, &status);
	uint64_t key = is_vdso ? KEY_OF_VDSO : fd < 0 ? KEY_OF_NOTHING : key_of(&status);
	struct binary *binary = map_get(&binaries->by_key, key, 0);

	if (!binary && key != KEY_OF_NOTHING &&
	    (binary = is_vdso ? binary_of_vdso() : binary_read(fd)))
		map_put(&binaries->by_key, key, 0, binary);
	mapping->binary_key = binary ? key : KEY_OF_NOTHING;
	close_fd(&fd);
	return binary;
}

struct binary *binaries_find(struct binaries *binaries, int32_t pid, struct mapping *mapping,
			     int64_t now_ns)
{
	if (mapping->binary_key == KEY_OF_NOTHING ||
	    !suspects_admit(binaries->suspects, mapping->file->key))
		return NULL;

	struct binary *binary = map_get(&binaries->by_key, mapping->binary_key, 0);

	if (!binary)
		binary = load(binaries, pid, mapping);
	if (binary)
		binary->used_ns = now_ns;
	return binary;
}

void binaries_expire(struct binaries *binaries, int64_t before_ns)
{
	while (binaries->by_key.count) {
		const struct map_slot *oldest = NULL, *slots = binaries->by_key.slots;
		int64_t oldest_ns = INT64_MAX;
		size_t memory = 0;

		for (const struct map_slot *slot = slots; slot < slots + binaries->by_key.capacity;
		     slot++) {
			const struct binary *binary = slot->value;

			memory += binary ? binary->memory : 0;
			if (binary && binary->used_ns < oldest_ns) {
				oldest = slot;
				oldest_ns = binary->used_ns;
			}
		}
		/* What is in use stays, or it would be read again for each stack. */
		if (!oldest || oldest_ns >= (memory > MOST_MEMORY
						     ? MAX(before_ns, monotonic_ns() - 3 * NS_PER_S)
						     : before_ns))
			break;
		binary_free(map_remove(&binaries->by_key, oldest->a, 0));
	}
}
