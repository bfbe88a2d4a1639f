#include "record/unwind/address_spaces.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "common/hash.h"
#include "common/live_thread.h"
#include "common/pattern.h"
#include "record/system/files.h"

#define DELETED " (deleted)"

enum {
	/* No record tells of munmap(), so after this many /proc is read again. */
	MOST_RECORDS = 8192,
	MOST_LISTED = 65536,
	WIDEST_GAP = 2 << 20, /* between the segments of a file */
};

struct mmap_record {
	struct perf_event_header header;
	int32_t pid, tid;
	uint64_t start, size, offset;
	uint32_t major, minor;
	uint64_t inode, generation;
	uint32_t protection, flags;
	char path[];
};

/* A record of a new name has the name in place of the last three. */
struct task_record {
	struct perf_event_header header;
	int32_t pid, parent_pid, tid, parent_tid;
};

int64_t mapping_record_time(const struct perf_event_header *record)
{
	int64_t time_ns;

	memcpy(&time_ns, (const char *)record + record->size - sizeof(time_ns), sizeof(time_ns));
	return time_ns;
}

static struct mapped_file *hold_file(struct address_spaces *spaces, const char *path,
				     uint64_t inode)
{
	size_t length = strlen(path), mark = strlen(DELETED);

	if (strcmp(path, "[vdso]") != 0 &&
	    (!inode || *path != '/' || text_starts_with_any(path, "/dev/zero /anon_hugepage")))
		return NULL;
	if (length > mark && strcmp(path + length - mark, DELETED) == 0)
		length -= mark;

	uint64_t key = XXH3_64bits_withSeed(path, length, inode);
	struct mapped_file *file = map_get(&spaces->files, key, 0);

	if (!file) {
		map_put(&spaces->files, key, 0, file = xcalloc(1, sizeof(*file) + length + 1));
		*file = (struct mapped_file){ key, inode, 0 };
		memcpy(file->path, path, length);
	}
	file->references++;
	return file;
}

static void forget_mappings(struct address_spaces *spaces, struct address_space *space)
{
	for (size_t i = 0; i < space->mappings.count; i++) {
		struct mapped_file *file = space->mappings.at[i].file;

		if (file && !--file->references)
			free(map_remove(&spaces->files, file->key, 0));
	}
	space->mappings.count = space->listed = 0;
	space->is_complete = false;
}

static struct address_space *begin_space(struct address_spaces *spaces, int32_t pid,
					 int64_t time_ns)
{
	struct address_space *space = xcalloc(1, sizeof(*space));

	*space = (struct address_space){ pid, .since_ns = time_ns, .used_ns = time_ns };
	space->earlier = map_put(&spaces->by_pid, (uint64_t)pid, 0, space);
	if (space->earlier && !space->earlier->until_ns) {
		space->earlier->until_ns = time_ns;
		space->is_wanted = space->earlier->is_wanted;
	}
	return space;
}

static struct address_space *latest_space(struct address_spaces *spaces, int32_t pid)
{
	struct address_space *space = map_get(&spaces->by_pid, (uint64_t)pid, 0);

	return space ? space : begin_space(spaces, pid, 0);
}

/* A JIT compiler makes the same pages executable again and again. */
static bool is_known_to_be_anonymous(const struct address_space *space,
				     const struct mapping *mapping)
{
	for (size_t i = space->mappings.count; i--;) {
		const struct mapping *old = &space->mappings.at[i];

		if (old->file && old->start < mapping->end && mapping->start < old->end)
			return false;
		if (old->start <= mapping->start && mapping->end <= old->end)
			return true;
	}
	return false;
}

/* A library may have been unloaded, but not the program, so what replaces its code is a copy. */
static bool is_within_program(const struct address_space *space, const struct mapping *mapping)
{
	const struct mapping *program = space->mappings.at;

	return space->is_complete && space->mappings.count && !space->listed && program->file &&
	       program->start <= mapping->start && mapping->end <= program->end;
}

static void take_mmap(struct address_spaces *spaces, const struct mmap_record *record,
		      int64_t time_ns)
{
	struct address_space *space = latest_space(spaces, record->pid);
	struct mapping mapping = { record->start, record->start + record->size, record->offset,
				   time_ns,
				   .file = hold_file(spaces, record->path, record->inode) };

	space->used_ns = time_ns;
	if (space->mappings.count >= space->listed + MOST_RECORDS)
		forget_mappings(spaces, space);
	if (mapping.file ||
	    !(is_known_to_be_anonymous(space, &mapping) || is_within_program(space, &mapping)))
		*vector_push(&space->mappings) = mapping;
}

static void take_fork(struct address_spaces *spaces, const struct task_record *record,
		      int64_t time_ns)
{
	const struct address_space *parent =
		map_get(&spaces->by_pid, (uint64_t)record->parent_pid, 0);
	struct address_space *child = begin_space(spaces, record->pid, time_ns);

	child->is_complete = parent && parent->is_complete;
	child->listed = parent ? parent->listed : 0;
	child->is_wanted = parent && parent->is_wanted;
	child->heir_of = child->is_complete ? 0 : record->parent_pid;
	for (size_t i = 0; parent && i < parent->mappings.count; i++) {
		struct mapping *mapping = vector_push(&child->mappings);

		*mapping = parent->mappings.at[i];
		if (mapping->file)
			mapping->file->references++;
	}
}

static void distrust_all(struct address_spaces *spaces)
{
	for (size_t i = 0; i < spaces->by_pid.capacity; i++) {
		struct address_space *space = spaces->by_pid.slots[i].value;

		if (space && !space->until_ns)
			forget_mappings(spaces, space);
	}
}

void address_spaces_take(struct address_spaces *spaces, const struct perf_event_header *record)
{
	const struct task_record *task = (const struct task_record *)record;
	int64_t time_ns = mapping_record_time(record);

	/* A process outside the pid namespace has no id. */
	if (record->type != PERF_RECORD_LOST && !task->pid)
		return;
	if (record->type == PERF_RECORD_MMAP2)
		take_mmap(spaces, (const struct mmap_record *)record, time_ns);
	else if (record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC))
		begin_space(spaces, task->pid, time_ns)->is_complete = true;
	else if (record->type == PERF_RECORD_FORK && task->pid == task->tid)
		take_fork(spaces, task, time_ns);
	else if (record->type == PERF_RECORD_EXIT && task->pid == task->tid)
		latest_space(spaces, task->pid)->until_ns = time_ns;
	else if (record->type == PERF_RECORD_LOST)
		distrust_all(spaces);
}

/* Returns IS_ABOVE_MOVED for the next line: whether the last code may be a copy of a file's. */
static bool take_maps_line(struct address_spaces *spaces, struct address_space *space,
			   const char *line, bool is_above_moved)
{
	struct mapping mapping = { 0 };
	char permissions[5];
	uint64_t inode;
	int path = 0;

	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n",
		   &mapping.start, &mapping.end, permissions, &mapping.offset, &inode, &path) < 5)
		return false;
	mapping.is_data = !strchr(permissions, 'x');
	if (mapping.is_data && !is_above_moved)
		return false;
	mapping.file = hold_file(spaces, line + path, inode);
	if (mapping.is_data && !mapping.file)
		return true;
	if (is_above_moved) {
		struct mapping *below = vector_end(&space->mappings) - 1;

		below->has_file_above =
			mapping.file && mapping.offset && mapping.start - below->end <= WIDEST_GAP;
	}
	*vector_push(&space->mappings) = mapping;
	return !mapping.is_data && (!mapping.file || strstr(line + path, DELETED));
}

/* What /proc lists goes first, so that what the records told hides it. */
static bool read_maps(struct address_spaces *spaces, struct address_space *space, int32_t pid)
{
	struct bytes text = { 0 };
	__typeof__(space->mappings) told = space->mappings;
	char *rest = read_file(&text, "/proc/%d/maps", live_thread_of(pid));
	bool exists = rest && *rest;

	space->mappings = (__typeof__(told)){ 0 };
	for (bool is_above_moved = false; rest && *rest && space->mappings.count < MOST_LISTED;)
		is_above_moved = take_maps_line(spaces, space, strsep(&rest, "\n"), is_above_moved);
	space->listed = space->mappings.count;
	for (size_t i = 0; i < told.count; i++)
		*vector_push(&space->mappings) = told.at[i];
	free(told.at);
	bytes_free(&text);
	return exists;
}

struct address_space *address_spaces_find(struct address_spaces *spaces, int32_t pid,
					  int64_t time_ns)
{
	struct address_space *latest = latest_space(spaces, pid), *space = latest;

	while (space->earlier && space->since_ns > time_ns)
		space = space->earlier;
	space->used_ns = MAX(space->used_ns, time_ns);
	space->is_wanted = true;
	if (space->is_complete)
		return space;
	if (!(space == latest && read_maps(spaces, space, pid)) && space->heir_of)
		read_maps(spaces, space, space->heir_of);
	space->is_complete = true;
	return space;
}

struct mapping *address_space_mapping(const struct address_space *space, uint64_t address,
				      int64_t time_ns)
{
	for (size_t i = space->mappings.count; i--;) {
		struct mapping *mapping = &space->mappings.at[i];

		if (address >= mapping->start && address < mapping->end &&
		    mapping->since_ns <= time_ns && !mapping->is_data)
			return mapping;
	}
	return NULL;
}

static void free_chain(struct address_spaces *spaces, struct address_space *space)
{
	for (struct address_space *earlier; space; space = earlier) {
		earlier = space->earlier;
		forget_mappings(spaces, space);
		free(space->mappings.at);
		free(space);
	}
}

/* The record of its exit may have been lost. */
static bool process_exists(int32_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d", pid);
	return stat(path, &(struct stat){ 0 }) == 0;
}

/* One that has stacks stays while it lives: when it ends, its last ones will need it. */
static bool has_expired(const struct address_space *space, int64_t before_ns)
{
	if (space->until_ns)
		return MAX(space->until_ns, space->used_ns) < before_ns;
	return space->used_ns < before_ns && (!space->is_wanted || !process_exists(space->pid));
}

void address_spaces_expire(struct address_spaces *spaces, int64_t before_ns)
{
	struct map old = spaces->by_pid;

	spaces->by_pid = (struct map){ 0 };
	for (size_t i = 0; i < old.capacity; i++) {
		struct address_space *first = old.slots[i].value, **link = &first;

		while (*link && !has_expired(*link, before_ns))
			link = &(*link)->earlier;
		free_chain(spaces, *link);
		*link = NULL;
		if (first)
			map_put(&spaces->by_pid, old.slots[i].a, 0, first);
	}
	map_clear(&old, NULL);
}
