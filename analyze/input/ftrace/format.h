/* One event format, and reading a payload's fields by it. Private to this folder. */
#pragma once

#include <event-parse.h>

#include "analyze/base/tracedat.h"
#include "analyze/input/ftrace/decoder.h"
#include "analyze/input/tracepoints.h"

struct ftrace_format {
	struct event_type type; /* first, so that an event's type leads back here */
	struct ftrace_decoder *decoder;
	const struct tracepoint *tracepoint; /* or NULL */
	bool parsed;
	struct tep_format_field *fields; /* the list of those that are not common */
	const struct tep_format_field *known[TRACEPOINT_FIELDS];
	/* Of a switch or wakeup whose fields have the usual sizes: their offsets, and their end. */
	uint16_t offsets[TRACEPOINT_FIELDS];
	uint32_t usual_size; /* 0 for any other event */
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
	struct map stacks;  /* by the hash of their addresses */
	size_t symbols_known; /* when those stacks were named */
	struct map strings; /* the kernel's constant strings, by their address */
};

static inline uint64_t ftrace_number(const struct trace *trace, const uint8_t *from, size_t size)
{
	return load_number(from, size, trace->big_endian);
}

/* Not `present` if the field lies outside the payload. An array's bytes come as its text. */
struct value ftrace_value(const struct trace *trace, const struct tep_format_field *field,
			  const uint8_t *payload, size_t size);

void ftrace_parse_layout(struct ftrace_format *format);
void ftrace_visit_fields(const struct event *event, field_visitor *visit, void *context);
void ftrace_describe(const struct event *event, struct bytes *out);
