#include "record/unwind/perf_map.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "common/format/notes.h"
#include "common/hash.h"
#include "common/live_thread.h"
#include "record/system/files.h"
#include "record/system/procfs.h"

enum {
	BLOCK = 1 << 20,
	/* A map only grows, and its latest lines are those that count. */
	MOST_READ = 32 << 20,
	MOST_SYMBOLS = 1 << 17,
	MOST_UNNAMED = 1 << 14,
	LONGEST_NAME = 512,
	TAIL = 256,
};

/* Its name follows, and a symbol points to that. */
struct entry {
	uint64_t line;
	char name[];
};

static struct entry *entry_of(const char *name)
{
	return (struct entry *)(name - offsetof(struct entry, name));
}

static int by_line(const char *a, const char *b)
{
	return (entry_of(a)->line > entry_of(b)->line) - (entry_of(a)->line < entry_of(b)->line);
}

struct perf_map *perf_map_new(int32_t pid)
{
	int32_t tid = live_thread_of(pid);
	struct perf_map *map = xcalloc(1, sizeof(*map));
	struct bytes file = { 0 };
	char *status = read_file(&file, "/proc/%d/status", tid),
	     *ids = status ? strstr(status, "\nNStgid:") : NULL;
	/* Of a process that has gone, only a map in this /tmp can be found. */
	char *path = status ? xasprintf("/proc/%d/root/tmp", tid) : xstrdup("/tmp");

	map->pid = map->inner_pid = pid;
	if (ids) {
		ids[1 + strcspn(ids + 1, "\n")] = '\0';
		map->inner_pid = (int32_t)number_after(strrchr(ids, '\t'), "\t", 10);
	}
	map->directory = open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	free(path);
	bytes_free(&file);
	return map;
}

/* Keeps those from FIRST_LINE on that no later line overlaps, as code is moved and freed. */
static void settle(struct perf_map *map, uint64_t first_line)
{
	struct symbol_table *table = &map->symbols;
	struct symbol last = { 0 };
	size_t kept = 0;

	symbol_table_sort(table, by_line);
	for (size_t i = 0; i < table->all.count; i++) {
		struct symbol symbol = table->all.at[i];
		bool is_stale = entry_of(symbol.name)->line < first_line;
		bool overlaps = kept && symbol.address - last.address < last.size;

		if (is_stale || (overlaps && by_line(last.name, symbol.name) > 0)) {
			free(entry_of(symbol.name));
			continue;
		}
		if (overlaps)
			free(entry_of(last.name));
		else
			kept++;
		table->all.at[kept - 1] = last = symbol;
	}
	table->sorted = table->all.count = kept;
}

void perf_map_free(void *pointer)
{
	struct perf_map *map = pointer;

	settle(map, UINT64_MAX);
	symbol_table_free(&map->symbols);
	map_clear(&map->unnamed, NULL);
	close_fd(&map->directory);
	free(map);
}

static void take_line(struct perf_map *map, char *line)
{
	uint64_t start = strtoull(line, &line, 16), size = strtoull(line, &line, 16);
	size_t length = *line == ' ' ? strcspn(++line, "\r") : 0;

	if (!start || !size || !length)
		return;
	length = MIN(length, LONGEST_NAME);

	struct entry *entry = xcalloc(1, sizeof(*entry) + length + 1);

	entry->line = map->lines++;
	memcpy(entry->name, line, length);
	symbol_table_add(&map->symbols, start, size, entry->name);
	if (map->symbols.all.count > MOST_SYMBOLS)
		settle(map, 0);
	if (map->symbols.sorted > MOST_SYMBOLS * 3 / 4)
		settle(map, map->lines - MOST_SYMBOLS / 2);
}

size_t perf_map_parse(struct perf_map *map, char *text, size_t size)
{
	char *line = text;

	for (char *end; (end = memchr(line, '\n', size - (size_t)(line - text))); line = end + 1) {
		*end = '\0';
		take_line(map, line);
	}
	return (size_t)(line - text);
}

static uint64_t hash_before(int fd, off_t offset)
{
	char tail[TAIL];
	ssize_t size = pread(fd, tail, (size_t)MIN(offset, TAIL), MAX(offset - TAIL, 0));

	return size > 0 ? XXH3_64bits(tail, (size_t)size) : 0;
}

static void read_rest(struct perf_map *map, int fd, off_t size)
{
	char *block = xmalloc(BLOCK);
	ssize_t got;

	map->size_read = MAX(map->size_read, size - MOST_READ);
	while (map->size_read < size && (got = pread(fd, block, BLOCK, map->size_read)) > 0) {
		size_t used = perf_map_parse(map, block, (size_t)got);

		if (!used && got < BLOCK)
			break;
		map->size_read += used ? (off_t)used : BLOCK;
	}
	map->tail_hash = hash_before(fd, map->size_read);
	settle(map, 0);
	free(block);
}

/*
 * Anybody can put a file or a link in /tmp, so only the process's own user and root are believed.
 * That user can also move one of root's files there, so it must be one that the user may read.
 */
static bool is_believed(const struct perf_map *map, const struct stat *status)
{
	const mode_t readable = S_IRGRP | S_IROTH;

	return status->st_nlink == 1 &&
	       (status->st_uid == map->user ||
		(!status->st_uid && (status->st_mode & readable) == readable));
}

static void refresh(struct perf_map *map)
{
	struct stat status;
	char name[32];

	snprintf(name, sizeof(name), "perf-%d.map", map->inner_pid);
	map->read_ns = monotonic_ns();

	int fd = open_regular_file(map->directory, name, O_NOFOLLOW, &status);

	if (fd >= 0 && is_believed(map, &status)) {
		if (hash_before(fd, map->size_read) != map->tail_hash) {
			settle(map, UINT64_MAX);
			map->size_read = 0;
		}
		if (status.st_size > map->size_read)
			read_rest(map, fd, status.st_size);
	}
	close_fd(&fd);
}

const char *perf_map_name(struct perf_map *map, uint64_t address, int64_t time_ns)
{
	map->used_ns = time_ns;
	if (map->read_ns < time_ns)
		refresh(map);

	const struct symbol *symbol = symbol_table_find(&map->symbols, address);

	if (!symbol && map->unnamed.count < MOST_UNNAMED)
		map_put(&map->unnamed, address, 0, map);
	return symbol ? symbol->name : NULL;
}

void perf_map_note_late_names(struct perf_map *map, size_t limit, struct bytes *notes)
{
	struct map asked = map->unnamed;

	if (asked.count)
		refresh(map);
	map->unnamed = (struct map){ 0 };
	for (const struct map_slot *slot = asked.slots; slot && slot < asked.slots + asked.capacity;
	     slot++) {
		const struct symbol *symbol =
			slot->value ? symbol_table_find(&map->symbols, slot->a) : NULL;

		if (symbol && notes->size < limit)
			note_add(notes, "jit_symbol", note_int(map->pid), note_hex(slot->a),
				 note_text(symbol->name));
		else if (slot->value)
			map_put(&map->unnamed, slot->a, 0, map);
	}
	map_clear(&asked, NULL);
}
