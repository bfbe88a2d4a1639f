/*
 * Turns ftrace payloads into events by their tracefs formats, for recordings and trace.dat alike.
 */
#pragma once

#include "analyze/input/scan.h"
#include "analyze/trace/trace.h"

#define MAX_FORMAT_SIZE (256 << 10)

/* The trace's byte order and size of a long must be set. */
struct ftrace_decoder *ftrace_decoder_new(struct trace *trace);
void ftrace_decoder_free(struct ftrace_decoder *decoder);

/*
 * Copies the text of a format file, to be parsed when its first event comes. Returns the kind of
 * event that it describes; a malformed one is ignored.
 */
enum event_kind ftrace_add_format(struct ftrace_decoder *decoder, const char *system,
				  const char *text, size_t length);

/* Takes a system's formats as trace.dat and perf.data list them. */
void ftrace_add_formats(struct ftrace_decoder *decoder, struct scan *scan, const char *system);

/* Of the events with this format. */
enum event_kind ftrace_kind_of(const struct ftrace_decoder *decoder, uint64_t id);

/* Takes the lines of printk_formats, which give the text at addresses that events hold. */
void ftrace_add_strings(struct ftrace_decoder *decoder, const char *lines, size_t length);

/* Accepts any bytes: what makes no sense becomes EVENT_OTHER. EVENT points into PAYLOAD. */
void ftrace_decode(struct ftrace_decoder *decoder, const uint8_t *payload, uint32_t size, int cpu,
		   struct event *event);
