/* The fields of a format file, and their values in a payload. */
#include "analyze/input/ftrace/format.h"

#include <ctype.h>

#include "analyze/trace/fields.h"

/* The print format lists the states as { 0x2, "D" }. */
static void read_state_bits(const char *text, struct state_bits *bits)
{
	*bits = (struct state_bits){ 0 };
	while ((text = strchr(text, '{'))) {
		char *end;
		uint64_t mask = strtoull(++text, &end, 0);

		end += strspn(end, " ,");
		if (*end == '"')
			state_bits_add(bits, end[1], mask);
	}
	if (!bits->sleeping || !bits->blocked)
		*bits = modern_state_bits;
}

/* What a type's name says about an array of it. The first match counts. */
static const struct element_type {
	const char *name;
	uint8_t size; /* 0 for that of a long */
	bool is_text;
} element_types[] = {
	{ "*", 0, false },        { "long long", 8, false }, { "64", 8, false },
	{ "32", 4, false },       { "16", 2, false },        { "8", 1, false },
	{ "long", 0, false },     { "size_t", 0, false },    { "unsigned char", 1, false },
	{ "char", 1, true },      { "short", 2, false },     { "int", 4, false },
	{ "unsigned", 4, false }, { "", 1, false },
};

/* C, such as "char comm[16]" or "__data_loc char[] name". */
struct declaration {
	const struct element_type *type;
	const char *name; /* interned */
	enum field_place place;
	long count; /* of an array's elements; 0 if it is an expression, or there is none */
};

/* TEXT is not empty, and is changed. False if it declares no name. */
static bool parse_declaration(struct trace *trace, char *text, struct declaration *declaration)
{
	char *end = text + strlen(text);
	char *bracket = end[-1] == ']' ? strchr(text, '[') : NULL;
	char *name = bracket ? bracket : end;
	long count = bracket ? strtol(bracket + 1, &end, 10) : 0;

	declaration->place = strncmp(text, "__data_loc ", 11) == 0  ? PLACE_LOCATED
			     : strncmp(text, "__rel_loc ", 10) == 0 ? PLACE_RELATIVE
			     : bracket                              ? PLACE_ARRAY
								    : PLACE_NUMBER;
	declaration->count =
		declaration->place == PLACE_ARRAY && count > 0 && count <= UINT16_MAX && *end == ']'
			? count
			: 0;
	*name = '\0';
	while (name > text && (isalnum((unsigned char)name[-1]) || name[-1] == '_'))
		name--;
	if (name == text || !*name || isdigit((unsigned char)*name))
		return false;
	declaration->name = trace_string(trace, name);
	*name = '\0';
	declaration->type = element_types;
	while (!strstr(text, declaration->type->name))
		declaration->type++;
	return true;
}

/* As in libtraceevent, the type counts only for longs in line and for other types out of line. */
static uint8_t element_size_of(const struct trace *trace, const struct declaration *declaration,
			       uint32_t field_size)
{
	long size = declaration->type->size;

	if (declaration->place == PLACE_NUMBER)
		size = (long)field_size;
	else if (declaration->count)
		size = (long)field_size / declaration->count;
	else if (declaration->place == PLACE_ARRAY)
		size = declaration->type->size ? 1 : trace->long_size;
	return size && size <= 8 ? (uint8_t)size : 1;
}

/* A line is like "\tfield:char comm[16];\toffset:8;\tsize:16;\tsigned:1;", but from any file. */
static void add_if_field(struct ftrace_format *format, const char *line)
{
	struct trace *trace = format->decoder->trace;
	char text[256], offset[6], digits[6], sign[2] = "0";
	struct declaration declaration;

	if (sscanf(line, " field:%255[^;]; offset:%5[0-9]; size:%5[0-9]; signed:%1[01]", text,
		   offset, digits, sign) < 3 ||
	    !parse_declaration(trace, text, &declaration) ||
	    strncmp(declaration.name, "common_", 7) == 0)
		return;

	uint32_t size = (uint32_t)strtoul(digits, NULL, 10);
	bool fits = declaration.place == PLACE_NUMBER ? size && size <= 8 : size <= 4;

	*vector_push(&format->fields) = (struct ftrace_field){
		.name = declaration.name,
		.offset = (uint32_t)strtoul(offset, NULL, 10),
		.size = size,
		.place = (uint8_t)(fits ? declaration.place : PLACE_ARRAY),
		.element_size = element_size_of(trace, &declaration, size),
		.is_signed = *sign == '1',
		.is_text = declaration.type->is_text,
	};
}

void ftrace_parse_layout(struct ftrace_format *format)
{
	const char *print = strstr(format->type.format, "\nprint fmt:");
	char *text = xstrndup(format->type.format,
			      print ? (size_t)(print - format->type.format) : MAX_FORMAT_SIZE);

	for (char *lines = text; lines;)
		add_if_field(format, strsep(&lines, "\n"));
	free(text);
	for (size_t i = 0; format->tracepoint && i < format->fields.count; i++) {
		const struct ftrace_field *field = &format->fields.at[i];
		int known = tracepoint_field(format->tracepoint, field->name, strlen(field->name));

		if (known >= 0 && !format->known[known])
			format->known[known] = field;
	}
	format->parsed = true;
	format->print_format = print ? print + strlen("\nprint fmt:") : "";
	read_state_bits(format->print_format, &format->state_bits);
}

struct value ftrace_value(const struct trace *trace, const struct ftrace_field *field,
			  const uint8_t *payload, size_t size)
{
	if (!field || !payload || field->offset > size || field->size > size - field->offset)
		return (struct value){ 0 };

	size_t offset = field->offset, length = field->size;

	if (likely(field->place == PLACE_NUMBER))
		return (struct value){ true, .number = narrowed(
						     ftrace_number(trace, payload + offset, length),
						     length, field->is_signed) };
	if (field->place != PLACE_ARRAY) {
		uint64_t location = ftrace_number(trace, payload + offset, length);

		offset = (location & 0xffff) +
			 (field->place == PLACE_RELATIVE ? offset + length : 0);
		length = (size_t)(location >> 16);
		if (offset > size || length > size - offset)
			return (struct value){ 0 };
	} else if (!length) {
		length = size - offset;
	}
	return (struct value){ true, 0, (const char *)payload + offset, length };
}

static struct field number_field(const struct ftrace_field *field, int64_t number)
{
	return (struct field){
		.name = field->name,
		.kind = field->is_signed ? FIELD_SIGNED : FIELD_UNSIGNED,
		.number = (uint64_t)number,
	};
}

static void visit_list(const struct trace *trace, const struct ftrace_field *field,
		       const struct value *value, field_visitor *visit, void *context)
{
	size_t width = field->element_size, count = value->length / width;
	struct field *items = xcalloc(count, sizeof(*items));

	for (size_t i = 0; i < count; i++) {
		uint64_t number =
			ftrace_number(trace, (const uint8_t *)value->text + i * width, width);

		items[i] = number_field(field, narrowed(number, width, field->is_signed));
	}
	visit(context,
	      &(struct field){ field->name, FIELD_LIST, .items = items, .item_count = count });
	free(items);
}

void ftrace_visit_field(const struct event *event, const char *name, field_visitor *visit,
			void *context)
{
	const struct ftrace_format *format = (const struct ftrace_format *)event->type;
	const struct trace *trace = format->decoder->trace;

	if (event->kind == EVENT_STACK) {
		stack_visit_fields(event, visit, context);
		return;
	}
	for (size_t i = 0; i < format->fields.count; i++) {
		const struct ftrace_field *field = &format->fields.at[i];

		if (name && (*name != *field->name || strcmp(name, field->name) != 0))
			continue;

		struct value value = ftrace_value(trace, field, event->raw, event->raw_size);
		bool is_marker = event->kind == EVENT_MARKER && field == format->known[0];

		if (!value.present)
			continue;
		if (!value.text) {
			struct field number = number_field(field, value.number);

			visit(context, &number);
		} else if (is_marker || field->is_text) {
			char *text = xstrndup(value.text,
					      is_marker ? event->string.length : value.length);

			visit(context, &(struct field){ field->name, FIELD_TEXT, .text = text });
			free(text);
		} else {
			visit_list(trace, field, &value, visit, context);
		}
	}
}

/* Names are short, and mostly differ at once, so a call of strcmp() costs more than it saves. */
static inline bool is_named(const struct ftrace_field *field, const char *name)
{
	for (const char *own = field->name; *own == *name; own++)
		if (!*name++)
			return true;
	return false;
}

bool ftrace_read_number(const struct event *event, const char *name, uint64_t *number)
{
	const struct ftrace_format *format = (const struct ftrace_format *)event->type;
	const struct ftrace_field *field = format->fields.at, *end = vector_end(&format->fields);

	while (field < end && !is_named(field, name))
		field++;
	if (field == end || event->kind == EVENT_STACK)
		return false;

	struct value value =
		ftrace_value(format->decoder->trace, field, event->raw, event->raw_size);

	if (!value.present || value.text)
		return false;
	*number = (uint64_t)value.number;
	return true;
}

void ftrace_visit_fields(const struct event *event, field_visitor *visit, void *context)
{
	ftrace_visit_field(event, NULL, visit, context);
}
