#include "analyze/input/ftrace/fast_path.h"

#include "analyze/input/ftrace/expression.h"
#include "common/hash.h"

enum {
	FORMAT_IDS = 1 << 16
};

static struct ftrace_format *new_format(struct ftrace_decoder *decoder, const char *system,
					const char *name)
{
	struct ftrace_format *format = xcalloc(1, sizeof(*format));

	format->decoder = decoder;
	format->type = (struct event_type){
		.system = trace_string(decoder->trace, system),
		.name = trace_string(decoder->trace, name),
		.visit_fields = ftrace_visit_fields,
		.visit_field = ftrace_visit_field,
		.read_number = ftrace_read_number,
		.describe = ftrace_describe,
	};
	trace_add_type(decoder->trace, &format->type);
	*vector_push(&decoder->formats) = format;
	return format;
}

struct ftrace_decoder *ftrace_decoder_new(struct trace *trace)
{
	struct ftrace_decoder *decoder = xcalloc(1, sizeof(*decoder));

	decoder->trace = trace;
	decoder->by_id = sparse_new(FORMAT_IDS * sizeof(*decoder->by_id));
	decoder->unknown = new_format(decoder, "", "unknown");
	decoder->unknown->parsed = true;
	decoder->unknown->print_format = "";
	return decoder;
}

void ftrace_decoder_free(struct ftrace_decoder *decoder)
{
	if (!decoder)
		return;
	for (size_t i = 0; i < decoder->formats.count; i++) {
		free((char *)decoder->formats.at[i]->type.format);
		free(decoder->formats.at[i]->fields.at);
		expression_free(decoder->formats.at[i]->printer);
		free(decoder->formats.at[i]);
	}
	map_clear(&decoder->stacks, NULL);
	map_clear(&decoder->strings, free);
	free(decoder->formats.at);
	sparse_free(decoder->by_id, FORMAT_IDS * sizeof(*decoder->by_id));
	free(decoder);
}

enum event_kind ftrace_add_format(struct ftrace_decoder *decoder, const char *system,
				  const char *text, size_t length)
{
	char *copy = xstrndup(text, length <= MAX_FORMAT_SIZE ? length : 0);
	char name[128], digits[6];
	unsigned long id = sscanf(copy, "name: %127s ID: %5[0-9]", name, digits) == 2
				   ? strtoul(digits, NULL, 10)
				   : FORMAT_IDS;

	if (id >= FORMAT_IDS || decoder->by_id[id]) {
		free(copy);
		return EVENT_OTHER;
	}

	struct ftrace_format *format = decoder->by_id[id] = new_format(decoder, system, name);

	format->type.format = copy;
	format->tracepoint = tracepoint_find(system, name);
	if (!format->tracepoint)
		return EVENT_OTHER;
	format->syscall =
		trace_string(decoder->trace, name + strcspn(format->tracepoint->name, "*"));
	return format->tracepoint->kind;
}

void ftrace_add_formats(struct ftrace_decoder *decoder, struct scan *scan, const char *system)
{
	for (uint64_t count = scan_number(scan, 4); count && !scan->failed; count--) {
		struct scan text = scan_counted(scan, 8);

		ftrace_add_format(decoder, system, (const char *)text.at, scan_left(&text));
	}
}

enum event_kind ftrace_kind_of(const struct ftrace_decoder *decoder, uint64_t id)
{
	const struct ftrace_format *format = id < FORMAT_IDS ? decoder->by_id[id] : NULL;

	return format && format->tracepoint ? format->tracepoint->kind : EVENT_OTHER;
}

/* The format says caller[8], but the real number is in the first field. */
static bool decode_stack(struct ftrace_decoder *decoder, const struct ftrace_format *format,
			 struct event *event)
{
	struct trace *trace = decoder->trace;

	if (format->fields.count < 2 || format->fields.at[1].offset > event->raw_size)
		return false;

	const struct ftrace_field *size = &format->fields.at[0], *callers = &format->fields.at[1];
	const uint8_t *addresses = (const uint8_t *)event->raw + callers->offset;
	size_t width = (size_t)trace->long_size;
	size_t depth = MIN((event->raw_size - callers->offset) / width, MAX_STACK_DEPTH);
	uint64_t declared = (uint64_t)ftrace_value(trace, size, event->raw, event->raw_size).number;

	if (declared && declared < depth)
		depth = (size_t)declared;

	uint64_t hash = XXH3_64bits(addresses, depth * width);

	event->stack = map_get(&decoder->stacks, hash, depth);
	if (event->stack)
		return true;

	const struct frame *frames[MAX_STACK_DEPTH];
	size_t count = 0;

	for (; count < depth; count++) {
		uint64_t address = ftrace_number(trace, addresses + count * width, width);

		/* Old kernels end a stack with 0 or all ones. */
		if (!address || address == UINT64_MAX >> (64 - 8 * width))
			break;
		frames[count] = frame_at(&trace->stacks, &trace->kernel_image, address);
	}
	event->stack = stack_intern(&trace->stacks, frames, count);
	map_put(&decoder->stacks, hash, depth, (void *)event->stack);
	return true;
}

/* The arguments follow the number: in an array if the event is raw, else as a field each. */
static void decode_arguments(const struct trace *trace, const struct ftrace_format *format,
			     struct event *event)
{
	size_t width = (size_t)trace->long_size;
	uint8_t count = 0;

	for (size_t i = 1; i < format->fields.count && count < SYSCALL_ARGS &&
			   format->fields.at[i].place <= PLACE_ARRAY;
	     i++) {
		const struct ftrace_field *field = &format->fields.at[i];
		struct value value = ftrace_value(trace, field, event->raw, event->raw_size);

		if (value.present && !value.text)
			event->syscall.args[count++] = (uint64_t)value.number;
		for (size_t at = 0; at + width <= value.length && count < SYSCALL_ARGS; at += width)
			event->syscall.args[count++] =
				ftrace_number(trace, (const uint8_t *)value.text + at, width);
	}
	event->syscall.arg_count = count;
}

static __attribute__((noinline)) void
decode_meaning(struct ftrace_decoder *decoder, struct ftrace_format *format, struct event *event)
{
	struct value values[TRACEPOINT_FIELDS];

	if (unlikely(!format->parsed)) {
		ftrace_parse_layout(format);
		ftrace_find_fast_path(format);
	}
	if (!format->tracepoint)
		return;
	/* It has none of the tracepoint's fields. */
	if (format->tracepoint->kind == EVENT_STACK) {
		event->kind = decode_stack(decoder, format, event) ? EVENT_STACK : EVENT_OTHER;
		return;
	}

	for (size_t i = 0; i < TRACEPOINT_FIELDS; i++)
		values[i] =
			ftrace_value(decoder->trace, format->known[i], event->raw, event->raw_size);
	tracepoint_fill(decoder->trace, format->tracepoint, values, &format->state_bits, event);

	if (event->kind == EVENT_SYSCALL_ENTRY)
		decode_arguments(decoder->trace, format, event);
	if ((event->kind == EVENT_SYSCALL_ENTRY || event->kind == EVENT_SYSCALL_EXIT) &&
	    format->tracepoint->variant)
		event->syscall.name = format->syscall;
}

void ftrace_decode(struct ftrace_decoder *decoder, const uint8_t *payload, uint32_t size, int cpu,
		   struct event *event)
{
	event->kind = EVENT_OTHER;
	event->context = CONTEXT_UNKNOWN;
	event->cpu = (int16_t)cpu;
	event->tid = TID_UNKNOWN;
	event->type = &decoder->unknown->type;
	event->raw = payload;
	event->raw_size = size;
	if (size < COMMON_FIELDS_SIZE)
		return;

	struct ftrace_format *format = decoder->by_id[ftrace_number(decoder->trace, payload, 2)];
	uint8_t flags = payload[2];

	event->tid = tid_from((int64_t)ftrace_number(decoder->trace, payload + 4, 4));
	event->context = flags & (IN_HARDIRQ | IN_NMI) ? CONTEXT_HARDIRQ
			 : flags & IN_SOFTIRQ          ? CONTEXT_SOFTIRQ
						       : CONTEXT_TASK;
	if (!format)
		return;
	event->type = &format->type;
	event->kind = (uint8_t)format->fast_path.kind;
	if (unlikely(!format->fast_path.decode || size < format->fast_path.size ||
		     !format->fast_path.decode(&format->fast_path, payload, event)))
		decode_meaning(decoder, format, event);
}
