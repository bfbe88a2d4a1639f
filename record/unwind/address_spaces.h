/*
 * Where each process has had code, and since when. A stack is unwound up to a second after it was
 * taken, when its process may have gone or run another program, so /proc alone would not do.
 */
#pragma once

#include <linux/perf_event.h>

#include "common/map.h"
#include "common/mem.h"

/* It lasts as long as a mapping refers to it. */
struct mapped_file {
	uint64_t key, inode;
	size_t references;
	char path[];
};

struct mapping {
	uint64_t start, end, offset;
	int64_t since_ns;
	struct mapped_file *file; /* NULL for code that was made at run time */
	uint64_t binary_key;      /* for the user of this; it starts as 0 */
	/*
	 * To get huge pages, a program moves its code from its file to other memory. So the file
	 * that is mapped just above such memory is next in the list, even if that part of it is no
	 * code.
	 */
	bool has_file_above, is_data;
};

static inline bool mapping_is_vdso(const struct mapping *mapping)
{
	return mapping->file && *mapping->file->path == '[';
}

struct address_space {
	int32_t pid;
	int32_t heir_of; /* the process whose mappings it got, if those were not all known; or 0 */
	int64_t since_ns, until_ns; /* the second is 0 while its first thread lives */
	int64_t used_ns;
	bool is_complete, is_wanted;
	VECTOR(struct mapping) mappings; /* a later one hides what it overlaps */
	size_t listed;                   /* how many of those came from /proc */
	struct address_space *earlier;   /* of the same process id */
};

/* Starts as { 0 }. */
struct address_spaces {
	struct map by_pid, files;
};

/* A record of the events that unwinder_watch_cpu() asks for. Give them in the order of time. */
void address_spaces_take(struct address_spaces *spaces, const struct perf_event_header *record);
int64_t mapping_record_time(const struct perf_event_header *record);

/* Reads /proc if the records have not told everything. */
struct address_space *address_spaces_find(struct address_spaces *spaces, int32_t pid,
					  int64_t time_ns);
/* NULL if there was no code at ADDRESS then. */
struct mapping *address_space_mapping(const struct address_space *space, uint64_t address,
				      int64_t time_ns);

/* Forgets those that ended, or were last needed, before BEFORE_NS. */
void address_spaces_expire(struct address_spaces *spaces, int64_t before_ns);
