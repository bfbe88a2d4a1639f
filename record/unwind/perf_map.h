/* The names that a process gives to the code that it makes: lines of "START SIZE NAME" in
 * /tmp/perf-PID.map. */
#pragma once

#include <sys/types.h>

#include "common/bytes.h"
#include "common/map.h"
#include "common/symbol_table.h"

struct perf_map {
	int32_t pid, inner_pid; /* the second is what the process calls itself */
	uid_t user;             /* the process's; it is set before each question */
	int directory;          /* its /tmp, which may outlive it; or -1 */
	int64_t used_ns, read_ns;
	off_t size_read;
	uint64_t tail_hash; /* of the last bytes read: it tells a map that was written anew */
	uint64_t lines;
	struct symbol_table symbols;
	struct map unnamed; /* addresses that were asked for in vain */
};

struct perf_map *perf_map_new(int32_t pid);
void perf_map_free(void *map);

/* Of the code at ADDRESS at TIME_NS, or NULL. It is valid until the next call. */
const char *perf_map_name(struct perf_map *map, uint64_t address, int64_t time_ns);
/*
 * The JVM writes its map only on request or at its exit. Appends up to about LIMIT bytes of notes.
 */
void perf_map_note_late_names(struct perf_map *map, size_t limit, struct bytes *notes);

/* Takes the whole lines in TEXT, which is changed. Returns their length. */
size_t perf_map_parse(struct perf_map *map, char *text, size_t size);
