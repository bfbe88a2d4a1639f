/*
 * The fields of a format file. libtraceevent trusts such text, and here it comes from any file, so
 * lrec parses it itself.
 */
#include "analyze/input/ftrace/format.h"

#include <ctype.h>

#include "analyze/base/fields.h"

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

uint8_t ftrace_type_size(const struct trace *trace, const char *type)
{
	/* The first match counts. 0 stands for the size of a long. */
	static const struct {
		const char *part;
		uint8_t size;
	} types[] = { { "*", 0 },       { "long long", 8 }, { "64", 8 },    { "32", 4 },
		      { "16", 2 },      { "8", 1 },         { "long", 0 },  { "size_t", 0 },
		      { "char", 1 },    { "bool", 1 },      { "short", 2 }, { "int", 4 },
		      { "unsigned", 4 } };

	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (strstr(type, types[i].part))
			return types[i].size ? types[i].size : (uint8_t)trace->long_size;
	return 0;
}

/* "\tfield:char comm[16];\toffset:8;\tsize:16;\tsigned:1;". Old kernels leave out the last. */
static bool parse_field(struct trace *trace, const char *line, struct ftrace_field *field)
{
	char type[256], offset[6], size[6], sign[2] = "0";

	if (sscanf(line, " field:%255[^;]; offset:%5[0-9]; size:%5[0-9]; signed:%1[01]", type,
		   offset, size, sign) < 3)
		return false;

	char *end = type + strlen(type), *bracket = end[-1] == ']' ? strchr(type, '[') : NULL;
	char *name = bracket ? bracket : end;
	uint32_t count = bracket ? (uint32_t)strtoul(bracket + 1, &end, 10) : 0;

	*name = '\0';
	while (name > type && (isalnum((unsigned char)name[-1]) || name[-1] == '_'))
		name--;
	*field = (struct ftrace_field){
		.name = trace_string(trace, name),
		.offset = (uint32_t)strtoul(offset, NULL, 10),
		.size = (uint32_t)strtoul(size, NULL, 10),
		.is_signed = *sign == '1',
	};
	*name = '\0';
	field->is_text = strstr(type, "char") && !strstr(type, "unsigned") && !strchr(type, '*');
	if (strstr(type, "_loc ") && field->size <= 4)
		field->place = strstr(type, "__rel_loc ") ? PLACE_RELATIVE : PLACE_LOCATED;
	else if (bracket || !field->size || field->size > 8)
		field->place = PLACE_ARRAY;

	/* The count may be an expression, and then the type has to tell an element's size. */
	uint32_t element = count && *end == ']' ? field->size / count : 0;

	element = element ? element : ftrace_type_size(trace, type);
	field->element_size = element && element <= 8 ? (uint8_t)element : 1;
	return *field->name;
}

void ftrace_parse_layout(struct ftrace_format *format)
{
	const char *print = strstr(format->type.format, "\nprint fmt:");
	char *text = xstrndup(format->type.format,
			      print ? (size_t)(print - format->type.format) : MAX_FORMAT_SIZE);

	for (char *rest = text; rest;) {
		struct ftrace_field field;

		if (parse_field(format->decoder->trace, strsep(&rest, "\n"), &field) &&
		    strncmp(field.name, "common_", 7) != 0)
			*vector_push(&format->fields) = field;
	}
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

const struct ftrace_field *ftrace_field_named(const struct ftrace_format *format, const char *name)
{
	for (size_t i = 0; i < format->fields.count; i++)
		if (strcmp(format->fields.at[i].name, name) == 0)
			return &format->fields.at[i];
	return NULL;
}

struct value ftrace_value(const struct trace *trace, const struct ftrace_field *field,
			  const uint8_t *payload, size_t size)
{
	if (!field || field->offset > size || field->size > size - field->offset)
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

void ftrace_visit_fields(const struct event *event, field_visitor *visit, void *context)
{
	const struct ftrace_format *format = (const struct ftrace_format *)event->type;
	const struct trace *trace = format->decoder->trace;

	if (event->kind == EVENT_STACK) {
		stack_visit_fields(event, visit, context);
		return;
	}
	for (size_t i = 0; i < format->fields.count; i++) {
		const struct ftrace_field *field = &format->fields.at[i];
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
