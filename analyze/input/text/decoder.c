#include "analyze/input/text/decoder.h"

#include "common/hash.h"

#include "analyze/input/text/payload.h"
#include "analyze/trace/fields.h"

enum {
	MAX_NAME_LENGTH = 127,
	REMEMBERED_FIELDS = 10,
	REMEMBERED_NAME = 23,
};

/* Which of its tracepoint's fields the field at some position was, the last time. */
struct known_field {
	char name[REMEMBERED_NAME];
	uint8_t length;
	int slot;
};

struct text_type {
	struct event_type type; /* first, so that an event leads here */
	const struct tracepoint *tracepoint;
	enum syntax syntax;
	const char *syscall;
	int state_slot; /* of a switch's prev_state */
	struct known_field known[REMEMBERED_FIELDS];
};

struct text_decoder {
	struct trace *trace;
	struct map types;
	struct text_type *stack_type; /* of perf's call chains */
	struct state_evidence states;
	struct text_payload payload;
};

/* An event's name, which the kernel's way of printing system calls splits in two. */
struct naming {
	struct slice system, name, payload;
	enum {
		PLAIN,
		ENTRY,
		EXIT
	} prefix;
};

static struct slice payload_of(const struct event *event)
{
	return (struct slice){ event->raw, (const char *)event->raw + event->raw_size };
}

static void visit_field(const struct text_field *from, field_visitor *visit, void *context)
{
	char *name = xstrndup(from->name.at, slice_length(from->name));
	char *text = xstrndup(from->text.at, slice_length(from->text));
	struct field field = { name, FIELD_TEXT, from->number, text, NULL, 0 };
	struct field items[SYSCALL_ARGS];
	uint64_t arguments[SYSCALL_ARGS];

	if (from->reading == READS_AS_NUMBER || from->reading == READS_AS_NEGATIVE)
		field.kind = from->reading == READS_AS_NUMBER ? FIELD_UNSIGNED : FIELD_SIGNED;
	if (from->reading == READS_AS_ARGUMENTS) {
		field.kind = FIELD_LIST;
		field.items = items;
		field.item_count = payload_arguments(from->text, arguments);
		for (size_t i = 0; i < field.item_count; i++)
			items[i] = (struct field){ .kind = FIELD_UNSIGNED, .number = arguments[i] };
	}
	visit(context, &field);
	free(name);
	free(text);
}

static void visit_fields(const struct event *event, field_visitor *visit, void *context)
{
	struct text_payload payload;

	payload_parse(&payload, ((const struct text_type *)event->type)->syntax, payload_of(event));
	for (size_t i = 0; i < payload.count; i++)
		visit_field(&payload.fields[i], visit, context);
}

static void describe(const struct event *event, struct bytes *out)
{
	bytes_append(out, event->raw, event->raw_size);
}

static enum syntax syntax_of(const char *name, const struct tracepoint *tracepoint)
{
	switch (tracepoint ? tracepoint->kind : EVENT_OTHER) {
	case EVENT_SWITCH:
		return SYNTAX_SWITCH;
	case EVENT_WAKEUP:
		return SYNTAX_WAKEUP;
	case EVENT_MARKER:
		return SYNTAX_MARKER;
	case EVENT_BLOCK:
		return SYNTAX_BLOCK;
	case EVENT_INODE_DIRTY:
	case EVENT_WRITEBACK_BEGIN:
	case EVENT_WRITEBACK_END:
		return SYNTAX_INODE;
	case EVENT_SYSCALL_ENTRY:
		return tracepoint->variant ? SYNTAX_SYSCALL_ENTRY : SYNTAX_RAW_SYSCALL;
	case EVENT_SYSCALL_EXIT:
		return tracepoint->variant ? SYNTAX_SYSCALL_EXIT : SYNTAX_RAW_SYSCALL;
	default:
		return strcmp(name, "function") == 0 ? SYNTAX_FUNCTION : SYNTAX_PAIRS;
	}
}

static bool may_be_from_ftrace(const struct naming *naming)
{
	return !slice_length(naming->system) || slice_is(naming->system, "ftrace");
}

static struct text_type *new_type(struct trace *trace, const struct naming *naming)
{
	static const char *const prefixes[] = { "", "sys_enter_", "sys_exit_" };
	struct text_type *type = xcalloc(1, sizeof(*type));
	char *joined = xasprintf("%s%.*s", prefixes[naming->prefix], SLICE_ARGS(naming->name));
	const char *name = trace_string(trace, joined);
	bool is_stack = may_be_from_ftrace(naming) &&
			(strcmp(name, "kernel_stack") == 0 || strcmp(name, "user_stack") == 0);

	free(joined);
	type->type = (struct event_type){
		.system = trace_intern(trace, naming->system.at, slice_length(naming->system)),
		.name = name,
		.visit_fields = is_stack ? stack_visit_fields : visit_fields,
		.describe = is_stack ? NULL : describe,
	};
	type->tracepoint = tracepoint_find(type->type.system, name);
	type->syntax = syntax_of(name, type->tracepoint);
	if (type->syntax == SYNTAX_SYSCALL_ENTRY || type->syntax == SYNTAX_SYSCALL_EXIT)
		type->syscall = trace_string(trace, name + strcspn(type->tracepoint->name, "*"));
	if (type->syntax == SYNTAX_SWITCH)
		type->state_slot =
			tracepoint_field(type->tracepoint, "prev_state", strlen("prev_state"));
	trace_add_type(trace, &type->type);
	return type;
}

/* NULL if there are too many types. */
static struct text_type *type_of(struct text_decoder *decoder, const struct naming *naming)
{
	uint64_t hash = XXH3_64bits(naming->name.at, slice_length(naming->name));

	if (slice_length(naming->system))
		hash ^= XXH3_64bits_withSeed(naming->system.at, slice_length(naming->system), 1);

	struct text_type *type = map_get(&decoder->types, hash, naming->prefix);

	if (!type && decoder->types.count < MAX_TEXT_TYPES) {
		type = new_type(decoder->trace, naming);
		map_put(&decoder->types, hash, naming->prefix, type);
	}
	return type;
}

static struct slice take_name(struct slice *text)
{
	struct slice name = { text->at, text->at };

	while (name.end < text->end &&
	       (is_name_char(*name.end) || *name.end == '.' || *name.end == '-'))
		name.end++;
	text->at = name.end;
	return name;
}

/* The kernel names a marker after the function that wrote it, or else after its address. */
static bool names_a_marker(struct slice name)
{
	return slice_is(name, "tracing_mark_write") || slice_is(name, "0") ||
	       starts_with(name, "0x");
}

/* trace-cmd and perf print "print:" and then what the kernel does, or the raw fields. */
static struct slice marker_text(struct slice text)
{
	struct slice rest = text;

	if (starts_with(rest, "ip=") && take_through(&rest, " buf="))
		return rest;
	if (!names_a_marker(take_name(&rest)) || !take(&rest, ":"))
		return text;
	take(&rest, " ");
	return rest;
}

/* perf repeats the terms that an event was opened with, and any modifiers: "/period=1/u". */
static void skip_terms(struct slice *text)
{
	struct slice rest = *text;

	if (take(&rest, "/") && take_through(&rest, "/")) {
		take_name(&rest);
		*text = rest;
	}
}

/* The latency tracers print their samples with no name: "#12 context irq timer_latency 9 ns". */
static bool name_sample(struct slice text, struct naming *naming)
{
	uint64_t number;

	if (!take(&text, "#") || !take_decimal(&text, &number))
		return false;
	skip_blanks(&text);
	naming->name = slice_of(starts_with(text, "context") ? "timerlat" : "hwlat");
	return starts_with(text, "context") || starts_with(text, "inner/outer");
}

/*
 * perf's columns ip, sym and dso follow the payload. Without the last, they are told from it only
 * if it is known not to end in an address.
 */
static struct slice without_location(struct slice payload, bool is_known)
{
	struct slice text = payload;

	drop_last_blanks(&text);

	bool has_dso = ends_with(text, ")");

	for (int words = 0; (has_dso || is_known) && words < 2 + has_dso; words++) {
		const char *blank = find_last_char(text, ' ');
		uint64_t address;

		if (!blank)
			break;

		struct slice word = { blank + 1, text.end };
		bool is_kernel = slice_length(word) == 16 ? starts_with(word, "ff")
							  : has_dso && slice_length(word) == 8;

		text.end = blank;
		drop_last_blanks(&text);
		if (is_kernel && take_hex(&word, &address) && word.at == word.end)
			return text;
	}
	return payload;
}

/* "name: ...", or perf's "system:name: ..." and "cycles:u: ...". */
static void name_after_colon(struct slice text, bool from_perf, struct naming *naming)
{
	struct slice rest = text, second = take_name(&rest);

	if (from_perf)
		skip_terms(&rest);
	if (from_perf && second.at < second.end && take(&rest, ":")) {
		text = rest;
		if (strspn(second.at, "ukhpPGHSDIWe") < slice_length(second)) {
			naming->system = naming->name;
			naming->name = second;
		}
	}
	if (!may_be_from_ftrace(naming)) {
		skip_blanks(&text);
	} else if (names_a_marker(naming->name)) {
		take(&text, " ");
		naming->name = slice_of("print");
	} else {
		skip_blanks(&text);
		text = slice_is(naming->name, "print") ? marker_text(text) : text;
	}
	naming->payload = text;
}

static bool find_naming(const struct event_header *header, struct naming *naming)
{
	struct slice text = header->rest;

	if (header->from_perf && text.at < text.end && is_digit(*text.at))
		take_word(&text); /* the sampling period */
	*naming = (struct naming){ .system = slice_of(""), .payload = text };
	naming->name = take_name(&text);
	if (naming->name.at == naming->name.end) {
		naming->name = slice_of(starts_with(text, "<user") ? "user_stack" : "kernel_stack");
		return take(&text, "<stack trace") || take(&text, "<user stack trace") ||
		       name_sample(text, naming);
	}
	if (header->from_perf)
		skip_terms(&text);
	if (take(&text, ":")) {
		name_after_colon(text, header->from_perf, naming);
	} else if (take(&text, " <-")) {
		naming->name = slice_of("function");
	} else {
		drop_last_blanks(&text);
		naming->prefix = take(&text, " -> ")                         ? EXIT
				 : take(&text, "(") && take_last(&text, ")") ? ENTRY
									     : PLAIN;
		naming->payload = text;
		return naming->prefix != PLAIN && take(&naming->name, "sys_");
	}
	return true;
}

static int slot_of(struct text_type *type, size_t position, struct slice name)
{
	size_t length = slice_length(name);

	if (position >= REMEMBERED_FIELDS || length > REMEMBERED_NAME || !length)
		return tracepoint_field(type->tracepoint, name.at, length);

	struct known_field *known = &type->known[position];

	if (unlikely(known->length != length || memcmp(known->name, name.at, length) != 0)) {
		memcpy(known->name, name.at, length);
		known->length = (uint8_t)length;
		known->slot = tracepoint_field(type->tracepoint, name.at, length);
	}
	return known->slot;
}

/* Text where a number belongs is as good as missing. */
static bool may_be_text(struct slice name)
{
	return ends_with(name, "comm") || slice_is(name, "prev_state") || slice_is(name, "name") ||
	       slice_is(name, "buf") || slice_is(name, "rwbs") || slice_is(name, "path") ||
	       ends_with(name, "_val") || slice_is(name, "caller");
}

static void find_values(struct text_type *type, const struct text_payload *payload,
			struct value *values)
{
	for (size_t i = 0; i < TRACEPOINT_FIELDS; i++)
		values[i] = (struct value){ 0 };
	for (size_t i = 0; i < payload->count; i++) {
		const struct text_field *field = &payload->fields[i];
		int slot = slot_of(type, i, field->name);
		struct slice text = field->text;

		if (slot < 0)
			continue;
		if (field->reading != READS_AS_TEXT)
			values[slot] = (struct value){ true, (int64_t)field->number, NULL, 0 };
		else if (may_be_text(field->name))
			values[slot] = (struct value){ true, 0, text.at, slice_length(text) };
	}
}

static const struct text_field *find_field(const struct text_payload *payload, const char *name)
{
	for (size_t i = 0; i < payload->count; i++)
		if (slice_is(payload->fields[i].name, name))
			return &payload->fields[i];
	return NULL;
}

static void fill_arguments(const struct text_type *type, const struct text_payload *payload,
			   struct event *event)
{
	size_t count = 0;

	for (size_t i = 0; i < payload->count && count < SYSCALL_ARGS; i++) {
		const struct text_field *field = &payload->fields[i];
		bool is_call_number = !i && (event->syscall.number >= 0 || !type->syscall);

		if (field->reading == READS_AS_ARGUMENTS)
			count = payload_arguments(field->text, event->syscall.args);
		else if (!is_call_number && !ends_with(field->name, "_val"))
			event->syscall.args[count++] =
				field->reading == READS_AS_TEXT ? 0 : field->number;
	}
	event->syscall.arg_count = (uint8_t)count;
}

/* False if a field is missing that every kernel prints, as in a line that was cut or garbled. */
static bool finish_meaning(const struct text_type *type, const struct text_payload *payload,
			   struct event *event)
{
	const struct text_field *field;

	switch (type->tracepoint->kind) {
	case EVENT_SWITCH:
		return event->kind == EVENT_SWITCH && event->sched_switch.next_prio != PRIO_UNKNOWN;
	case EVENT_WAKEUP:
		return event->kind == EVENT_WAKEUP && event->wakeup.prio != PRIO_UNKNOWN;
	case EVENT_SYSCALL_ENTRY:
		/*
		 * An argument may be named `nr`, which was also an old name of the call's number.
		 */
		if (type->syscall && !starts_with(payload_of(event), "__syscall_nr=") &&
		    !starts_with(payload_of(event), "nr="))
			event->syscall.number = -1;
		event->syscall.name = type->syscall;
		fill_arguments(type, payload, event);
		return event->kind != EVENT_OTHER;
	case EVENT_SYSCALL_EXIT:
		event->syscall.name = type->syscall;
		field = find_field(payload, "ret");
		return event->kind != EVENT_OTHER && field && field->reading != READS_AS_TEXT;
	case EVENT_PAGE_ALLOC:
		/* A failed allocation is printed with page frame 0. */
		field = find_field(payload, "pfn");
		if (field && !field->number)
			event->kind = EVENT_OTHER;
		return true;
	case EVENT_PATH:
		return true;
	default:
		return event->kind != EVENT_OTHER;
	}
}

static bool decode_meaning(struct text_decoder *decoder, struct text_type *type,
			   struct event *event)
{
	struct value values[TRACEPOINT_FIELDS];
	struct state_bits bits = modern_state_bits;

	payload_parse(&decoder->payload, type->syntax, payload_of(event));
	find_values(type, &decoder->payload, values);
	if (type->syntax == SYNTAX_SWITCH) {
		const struct value *state = &values[type->state_slot];

		if (!state->text) {
			state_evidence_add(&decoder->states, (uint64_t)state->number);
			bits = state_bits_from(&decoder->states);
		}
	}
	tracepoint_fill(decoder->trace, type->tracepoint, values, &bits, event);
	return finish_meaning(type, &decoder->payload, event);
}

bool text_decode(struct text_decoder *decoder, const struct event_header *header,
		 struct event *event)
{
	struct naming naming;

	if (!find_naming(header, &naming) || slice_length(naming.name) > MAX_NAME_LENGTH)
		return false;

	struct text_type *type = type_of(decoder, &naming);

	if (!type)
		return false;
	if (header->from_perf)
		naming.payload = without_location(
			naming.payload, type->tracepoint && type->syntax != SYNTAX_MARKER);
	event->kind = EVENT_OTHER;
	event->context = header->context;
	event->cpu = header->cpu;
	event->tid = header->tid;
	event->type = &type->type;
	event->raw = naming.payload.at;
	event->raw_size = (uint32_t)slice_length(naming.payload);
	return !type->tracepoint || decode_meaning(decoder, type, event);
}

void text_decode_as_stack(struct text_decoder *decoder, struct event *event)
{
	if (!decoder->stack_type) {
		struct naming naming = { slice_of(""), slice_of("kernel_stack"), slice_of(""),
					 PLAIN };

		decoder->stack_type = new_type(decoder->trace, &naming);
	}
	event->kind = EVENT_STACK;
	event->type = &decoder->stack_type->type;
	event->raw_size = 0;
}

bool is_text_stack(const struct event *event)
{
	return event->type->visit_fields == stack_visit_fields;
}

struct text_decoder *text_decoder_new(struct trace *trace, const struct state_evidence *states)
{
	struct text_decoder *decoder = xcalloc(1, sizeof(*decoder));

	decoder->trace = trace;
	decoder->states = *states;
	return decoder;
}

void text_decoder_free(struct text_decoder *decoder)
{
	map_clear(&decoder->types, free);
	free(decoder->stack_type);
	free(decoder);
}
