/* The files of a recording, and the threads that write them. */
#pragma once

#include "record/write/cpu_groups.h"
#include "record/write/segments.h"
#include "record/write/writer.h"

/* Starts as { 0 }. */
struct recording {
	const char *path;
	const group_list *groups;
	const ring_list *rings;
	struct control control;
	struct writer_context context;
	struct segments *segments; /* NULL unless it is a flight recorder */
	struct sink *notes_sink;
	VECTOR(struct sink *) sinks; /* by writer */
	writer_list writers;         /* those that were started */
	int64_t ring_size;           /* of those of ftrace */
	int64_t start_wall_ns, end_ns;
	char *failure; /* why it ended, if not by request; the first reason wins */
	bool deleted;  /* someone removed its files */
	bool stuck;    /* a thread never finished, so nothing that it uses may be freed */
};

/* Creates the empty files. There is at least one ring. */
bool recording_create(struct recording *recording, const struct record_options *options,
		      const struct directory *output, const group_list *groups,
		      const ring_list *rings);
/* Writes HEADER to each and starts the threads. Tracing has been on since START_NS. */
bool recording_start(struct recording *recording, const struct bytes *header, int64_t start_ns,
		     struct kernel_ids *ids);
/* Tracing has been off since END_NS. Waits for the writers, after which the rings may be closed. */
void recording_stop(struct recording *recording, int64_t end_ns);
/* Waits for the last notes, and closes the files. */
void recording_finish(struct recording *recording);
/* A thread that writes files has not finished. */
void recording_give_up(struct recording *recording);
void recording_free(struct recording *recording);
