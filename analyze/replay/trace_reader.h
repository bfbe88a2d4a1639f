/* Opens a trace of any format, and reads its events in nanoseconds while keeping its totals. */
#pragma once

#include "analyze/input/archive.h"
#include "analyze/input/input.h"

#define EVENTS_IN_BATCH 4096

struct trace_reader {
	struct trace trace;

	struct unpacked_archive archive;
	struct input_file file;
	const struct input *input;
	void *input_state;
	double ns_per_tick;        /* 0 unless times are scaled */
	struct event *scaled_gaps; /* one for each event of a batch */
	int64_t progress_due_ns;
	bool shows_progress;
};

static inline bool trace_counts_cycles(const struct trace *trace)
{
	return trace->time_unit && strcmp(trace->time_unit, "cycles") == 0;
}

/* Errors are reported. Close it either way. */
bool trace_reader_open(struct trace_reader *reader, const char *path,
		       const struct input_request *request);
void trace_reader_close(struct trace_reader *reader);

/* These two come before the first read. This one reports an error if the times are not cycles. */
bool trace_reader_scale(struct trace_reader *reader, double cycles_per_us);
/* Lets the input skip what it can of the time before BEGIN_NS. */
void trace_reader_seek(struct trace_reader *reader, int64_t begin_ns);

/* As an input's read(). */
ssize_t trace_reader_read(struct trace_reader *reader, struct timed_event events[EVENTS_IN_BATCH]);

/* Once reading has taken a second, says on stderr how far it has come. */
void trace_reader_show_progress(struct trace_reader *reader);
void trace_reader_hide_progress(const struct trace_reader *reader);
