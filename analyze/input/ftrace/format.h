/* One event format, and reading a payload's fields by it. Private to this folder. */
#pragma once

#include <event-parse.h>

#include "analyze/input/ftrace/decoder.h"
#include "analyze/input/tracepoints.h"

#define COMMON_FIELDS_SIZE 8 /* type, flags, preempt count, pid */

struct ftrace_format {
	struct event_type type; /* first, so that an event's type leads back here */
	struct ftrace_decoder *decoder;
	const struct tracepoint *tracepoint; /* or NULL */
	bool parsed;
	struct tep_format_field *fields; /* the list of those that are not common */
	const struct tep_format_field *known[TRACEPOINT_FIELDS];
	struct state_bits state_bits;
	const char *syscall;
	/* Printing needs the costly half of a format, so it has a parse of its own. */
	bool printer_parsed;
	struct tep_event *printer;
};

struct ftrace_decoder {
	struct trace *trace;
	struct symbols *symbols;
	struct tep_handle *layouts, *printers;
	struct ftrace_format **by_id;
	VECTOR(struct ftrace_format *) formats;
	struct ftrace_format *unknown;
	struct map stacks; /* by the hash of their addresses */
};

static inline uint64_t ftrace_number(const struct trace *trace, const uint8_t *from, size_t size)
{
	uint64_t value = 0;

	if (!trace->big_endian && size == 4)
		return load_le32(from);
	if (!trace->big_endian && size == 8)
		return load_le64(from);
	for (size_t i = 0; i < size; i++)
		value = value << 8 | from[trace->big_endian ? i : size - 1 - i];
	return value;
}

/* Not `present` if the field lies outside the payload. An array's bytes come as its text. */
struct value ftrace_value(const struct trace *trace, const struct tep_format_field *field,
			  const uint8_t *payload, size_t size);

void ftrace_parse_layout(struct ftrace_format *format);
void ftrace_visit_fields(const struct event *event, field_visitor *visit, void *context);
void ftrace_describe(const struct event *event, struct bytes *out);
