/* The notes on what exists at one time: at the start, and again for each segment. */
#pragma once

#include <sys/types.h>

#include "record/system/targets.h"

struct state_dump {
	const struct targets *targets;
	const _Atomic pid_t *cleanup_process; /* it changes if that process is replaced */
	bool with_affinities;                 /* some CPUs are not recorded */
	bool with_sockets, with_locks, with_args;
	char *traced_list; /* the kernel's file of the targets' threads; NULL for no descriptors */
};

/* With tracing already on, whatever the scan misses shows in the events. */
void state_dump_note(const struct state_dump *state_dump, struct bytes *notes);
/* Also its container, unless that is in NOTED_CONTAINERS, which starts as { 0 }. */
void state_dump_note_process(const struct state_dump *state_dump, int32_t pid, bool is_target,
			     struct map *noted_containers, struct bytes *notes);
/* What it takes to understand a process's system calls, if those are recorded. */
void state_dump_note_files(const struct state_dump *state_dump, int32_t pid,
			   struct socket_tables *sockets, struct bytes *notes);
bool state_dump_has_owners(const struct state_dump *state_dump);
/* Only who holds the mutexes that the targets wait for, as of TIME_NS. It may append nothing. */
void state_dump_note_owners(const struct state_dump *state_dump, int64_t time_ns,
			    struct bytes *notes);
bool state_dump_has_queues(const struct state_dump *state_dump);
/* Only what waits in the targets' sockets, as of TIME_NS. It may append nothing. */
void state_dump_note_queues(const struct state_dump *state_dump, int64_t time_ns,
			    struct bytes *notes);
/* What changes without an event, as of END_NS: titles, and how often cgroups were throttled. */
void state_dump_note_end(const struct state_dump *state_dump, int64_t end_ns, struct bytes *notes);
