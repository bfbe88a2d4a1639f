/* One event format, and reading a payload's fields by it. Private to this folder. */
#pragma once

#include "analyze/input/ftrace/decoder.h"
#include "analyze/input/tracepoints.h"
#include "analyze/trace/tracedat_format.h"

enum field_place {
	PLACE_NUMBER,
	PLACE_ARRAY,    /* with a size of 0, to the end of the payload */
	PLACE_LOCATED,  /* __data_loc: the field holds the array's offset and size */
	PLACE_RELATIVE, /* __rel_loc: that offset counts from the field's end */
};

struct ftrace_field {
	const char *name; /* interned */
	uint32_t offset, size;
	uint8_t place; /* enum field_place */
	uint8_t element_size;
	bool is_signed, is_text;
};

struct fast_path;
/* False if the event needs the slow path after all. */
typedef bool fast_decoder(const struct fast_path *path, const uint8_t *payload,
			  struct event *event);

/* See fast_path.h. All zero if the format has no fast path. */
struct fast_path {
	fast_decoder *decode;
	enum event_kind kind;
	int variant;
	uint32_t size; /* the least that a payload has */
	uint32_t offsets[TRACEPOINT_FIELDS];
	const struct state_bits *state_bits;
	const char *timer_name;
};

struct ftrace_format {
	struct event_type type; /* first, so that an event's type leads back here */
	struct ftrace_decoder *decoder;
	const struct tracepoint *tracepoint; /* or NULL */
	bool parsed;
	VECTOR(struct ftrace_field) fields; /* those that are not common */
	const struct ftrace_field *known[TRACEPOINT_FIELDS];
	struct fast_path fast_path;
	struct state_bits state_bits;
	const char *syscall;
	const char *print_format; /* within the type's format */
	bool printer_tried;
	struct node *printer; /* NULL if the print format is not understood */
};

struct ftrace_decoder {
	struct trace *trace;
	struct ftrace_format **by_id;
	VECTOR(struct ftrace_format *) formats;
	struct ftrace_format *unknown;
	struct map stacks;  /* by the hash of their addresses */
	struct map strings; /* the kernel's constant ones, by address */
};

/* NULL if there is none. */
static inline const char *ftrace_string_at(const struct ftrace_decoder *decoder, int64_t address)
{
	return map_get(&decoder->strings, (uint64_t)address, 0);
}

static inline uint64_t ftrace_number(const struct trace *trace, const uint8_t *from, size_t size)
{
	return load_number(from, size, trace->big_endian);
}

/* The low SIZE bytes of NUMBER, 1 to 8 of them, widened again. */
static inline int64_t narrowed(uint64_t number, size_t size, bool is_signed)
{
	size_t unused_bits = (64 - 8 * size) % 64;

	return is_signed ? (int64_t)(number << unused_bits) >> unused_bits
			 : (int64_t)(number << unused_bits >> unused_bits);
}

/* format.c */
void ftrace_parse_layout(struct ftrace_format *format);
/* Not `present` if FIELD is NULL or lies outside the payload. An array's bytes come as its text. */
struct value ftrace_value(const struct trace *trace, const struct ftrace_field *field,
			  const uint8_t *payload, size_t size);
/* NAME may be NULL for all. */
void ftrace_visit_field(const struct event *event, const char *name, field_visitor *visit,
			void *context);
bool ftrace_read_number(const struct event *event, const char *name, uint64_t *number);
void ftrace_visit_fields(const struct event *event, field_visitor *visit, void *context);

/* printer.c */
void ftrace_describe(const struct event *event, struct bytes *out);
