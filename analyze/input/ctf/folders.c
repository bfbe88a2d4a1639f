#include "analyze/input/ctf/folders.h"

#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>

#include "analyze/input/walk_order.h"
#include "common/log.h"

enum {
	/* HOST/SESSION/archives/CHUNK/kernel/metadata */
	MAX_DEPTH = 6,
	MAX_ENTRIES = 50000,
	HEAD_SIZE = 8192,
	/* Of a metadata packet. Its two sizes are in bits. */
	PACKET_MAGIC = 0x75d11d57,
	CONTENT_SIZE_OFFSET = 24,
	PACKET_SIZE_OFFSET = 28,
	PACKET_HEADER_SIZE = 37,
};

static bool holds(const void *head, size_t size, const char *text)
{
	return memmem(head, size, text, strlen(text));
}

/* Metadata is text or JSON, either of which may be wrapped in packets. */
static bool is_metadata(const uint8_t *head, size_t size)
{
	return size >= 8 && (load_le32(head) == PACKET_MAGIC ||
			     load_le32(head) == __builtin_bswap32(PACKET_MAGIC) ||
			     memcmp(head, "/* CTF 1", 8) == 0 ||
			     (head[0] == 0x1e && holds(head, size, "\"preamble\"")));
}

static void drop_paths(struct ctf_folders *folders)
{
	while (folders->paths.count)
		free(folders->paths.at[--folders->paths.count]);
}

/* A kernel trace displaces the user-space traces that lie beside it. */
static void consider(struct ctf_folders *folders, const char *path, const uint8_t *head,
		     size_t size)
{
	if (!is_metadata(head, size))
		return;

	bool is_kernel = holds(head, size, "\"kernel\"");

	if (is_kernel < folders->is_kernel)
		return;
	if (is_kernel > folders->is_kernel)
		drop_paths(folders);

	char *copy = xstrdup(path);

	*vector_push(&folders->paths) = xstrdup(dirname(copy));
	free(copy);
	folders->is_kernel = is_kernel;
	folders->big_endian =
		holds(head, size, "byte_order = be") || holds(head, size, "\"big-endian\"");
	folders->is_ctf2 = holds(head, size, "\"preamble\"");
}

static void consider_file(struct ctf_folders *folders, const char *path)
{
	FILE *file = fopen(path, "re");
	uint8_t head[HEAD_SIZE];

	if (!file)
		return;
	consider(folders, path, head, fread(head, 1, sizeof(head), file));
	fclose(file);
}

void ctf_folders_find(struct ctf_folders *folders, const struct input_file *input)
{
	*folders = (struct ctf_folders){ 0 };
	if (!input->is_directory)
		return;

	FTS *walk = fts_open((char *[]){ (char *)input->location, NULL }, FTS_LOGICAL, fts_by_name);
	FTSENT *entry;

	for (int count = 0; walk && count < MAX_ENTRIES && (entry = fts_read(walk)); count++) {
		if (entry->fts_info == FTS_D && entry->fts_level >= MAX_DEPTH)
			fts_set(walk, entry, FTS_SKIP);
		if (entry->fts_info == FTS_F && strcmp(entry->fts_name, "metadata") == 0)
			consider_file(folders, entry->fts_path);
	}
	if (walk)
		fts_close(walk);
}

static uint32_t load_word(const uint8_t *from, bool big_endian)
{
	return big_endian ? __builtin_bswap32(load_le32(from)) : load_le32(from);
}

/* libbabeltrace2 waits for ever for the rest of a packet that is cut short. */
static bool has_whole_packets(FILE *file)
{
	uint8_t header[PACKET_HEADER_SIZE] = { 0 };
	struct stat status;

	if (fread(header, 1, sizeof(header), file) < 4 || fstat(fileno(file), &status) != 0)
		return false;

	bool big_endian = load_le32(header) != PACKET_MAGIC;

	if (load_word(header, big_endian) != PACKET_MAGIC)
		return true;
	for (off_t offset = 0; offset < status.st_size;) {
		if (fseeko(file, offset, SEEK_SET) != 0 || !fread(header, sizeof(header), 1, file))
			return false;

		off_t content = load_word(header + CONTENT_SIZE_OFFSET, big_endian) / 8;
		off_t size = load_word(header + PACKET_SIZE_OFFSET, big_endian) / 8;

		if (load_word(header, big_endian) != PACKET_MAGIC || content < PACKET_HEADER_SIZE ||
		    content > size || content > status.st_size - offset)
			return false;
		offset += size;
	}
	return true;
}

static bool check_metadata(const char *folder)
{
	char *path = xasprintf("%s/metadata", folder);
	FILE *file = fopen(path, "re");
	bool ok = (file && has_whole_packets(file)) ||
		  fail("%s is cut short or damaged. Copy it again, once the session has stopped.",
		       path);

	if (file)
		fclose(file);
	free(path);
	return ok;
}

bool ctf_folders_check(const struct ctf_folders *folders, const struct input_file *input)
{
	const char *path = input->path;
	size_t skipped = strlen(input->location);
	char *const *paths = folders->paths.at;

	if (!folders->paths.count)
		return fail("%s no longer holds a CTF trace", path);

	const char *archives = strstr(paths[0], "archives/");

	for (size_t i = 1; i < folders->paths.count; i++)
		if (!archives || strncmp(paths[i], paths[0], (size_t)(archives - paths[0])) != 0)
			return fail("%s holds %zu separate traces. Name one, such as %s%s or %s%s",
				    path, folders->paths.count, path,
				    paths[0] + MIN(skipped, strlen(paths[0])), path,
				    paths[i] + MIN(skipped, strlen(paths[i])));
	for (size_t i = 0; i < folders->paths.count; i++)
		if (!check_metadata(paths[i]))
			return false;
	return true;
}

void ctf_folders_free(struct ctf_folders *folders)
{
	drop_paths(folders);
	free(folders->paths.at);
}
