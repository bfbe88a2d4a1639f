/* Parsing format files with libtraceevent, and printing events by them. */
#include "analyze/input/ftrace/format.h"

#include <ctype.h>
#include <trace-seq.h>

#include "analyze/base/fields.h"

static struct tep_event *parse(const struct ftrace_format *format, struct tep_handle **handle,
			       const char *text, size_t length)
{
	const struct trace *trace = format->decoder->trace;
	struct tep_event *event = NULL;

	if (!*handle) {
		*handle = tep_alloc();
		if (!*handle)
			return NULL;
		tep_set_loglevel(TEP_LOG_NONE);
		tep_set_long_size(*handle, trace->long_size);
		tep_set_file_bigendian(*handle,
				       trace->big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	}
	return tep_parse_format(*handle, &event, text, length, format->type.system) ? NULL : event;
}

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

/*
 * libtraceevent trusts its input, so it gets only the lines that declare a field in the usual way,
 * and no print format.
 */
static void append_if_field(struct bytes *layout, const char *line)
{
	char declaration[128], offset[6], size[6], sign[2] = "0";

	if (sscanf(line,
		   "\tfield:%127[][a-zA-Z0-9_ *()+/<-]; offset:%5[0-9]; size:%5[0-9]; "
		   "signed:%1[01]",
		   declaration, offset, size, sign) < 3)
		return;

	char *bracket = strrchr(declaration, '[');
	size_t length = strlen(declaration);
	bool is_array = bracket && declaration[length - 1] == ']';
	char *name = is_array ? bracket : declaration + length;

	*name = '\0';
	while (name > declaration && (isalnum((unsigned char)name[-1]) || name[-1] == '_'))
		name--;
	if (name == declaration || !*name || isdigit((unsigned char)*name))
		return;

	/* The count may be an expression. It matters only for the size of an element. */
	long count = is_array ? strtol(bracket + 1, NULL, 10) : 0;
	char type[128] = "";

	for (const char *from = declaration; from < name; from++)
		if (isalnum((unsigned char)*from) || strchr("_ *", *from))
			type[strlen(type)] = *from;
	if (!isalpha((unsigned char)type[0]) && type[0] != '_')
		return;
	bytes_printf(layout, "\tfield:%s%s %s", type, strstr(type, "_loc ") ? "[]" : "", name);
	if (is_array)
		bytes_printf(layout, count > 0 && count < 65536 ? "[%ld]" : "[]", count);
	bytes_printf(layout, ";\toffset:%s;\tsize:%s;\tsigned:%s;\n", offset, size, sign);
}

void ftrace_parse_layout(struct ftrace_format *format)
{
	char *text = xstrdup(format->type.format), *rest = text;
	struct bytes layout = { 0 };

	bytes_printf(&layout,
		     "name: layout\nID: %u\nformat:\n"
		     "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n",
		     format->type.index);
	while (rest && strncmp(rest, "print fmt:", 10) != 0) {
		const char *line = strsep(&rest, "\n");

		if (!strstr(line, " common_"))
			append_if_field(&layout, line);
	}
	bytes_puts(&layout, "\nprint fmt: \"\"\n");

	struct tep_event *event =
		parse(format, &format->decoder->layouts, bytes_text(&layout), layout.size);

	format->parsed = true;
	format->fields = event ? event->format.fields : NULL;
	for (struct tep_format_field *field = format->fields; field && format->tracepoint;
	     field = field->next) {
		int known = tracepoint_field(format->tracepoint, field->name, strlen(field->name));

		if (known >= 0 && !format->known[known])
			format->known[known] = field;
	}
	read_state_bits(rest ? rest : "", &format->state_bits);
	bytes_free(&layout);
	free(text);
}

struct value ftrace_value(const struct trace *trace, const struct tep_format_field *field,
			  const uint8_t *payload, size_t size)
{
	size_t offset = (unsigned)field->offset, length = (unsigned)field->size;

	if (offset > size || length > size - offset)
		return (struct value){ 0 };
	if (likely(!(field->flags & TEP_FIELD_IS_ARRAY) && length && length <= 8)) {
		unsigned unused_bits =
			field->flags & TEP_FIELD_IS_SIGNED ? 64 - 8 * (unsigned)length : 0;
		uint64_t number = ftrace_number(trace, payload + offset, length);

		return (struct value){ true, (int64_t)(number << unused_bits) >> unused_bits, NULL,
				       0 };
	}
	if ((field->flags & TEP_FIELD_IS_DYNAMIC) && length <= 4) {
		uint64_t location = ftrace_number(trace, payload + offset, length);

		offset = (location & 0xffff) +
			 (field->flags & TEP_FIELD_IS_RELATIVE ? offset + length : 0);
		length = (size_t)(location >> 16);
		if (offset > size || length > size - offset)
			return (struct value){ 0 };
	} else if (!length) {
		length = size - offset;
	}
	return (struct value){ true, 0, (const char *)payload + offset, length };
}

static struct field number_field(const struct tep_format_field *field, uint64_t number)
{
	return (struct field){
		.name = field->name,
		.kind = field->flags & TEP_FIELD_IS_SIGNED ? FIELD_SIGNED : FIELD_UNSIGNED,
		.number = number,
	};
}

static void visit_list(const struct trace *trace, const struct tep_format_field *field,
		       const struct value *value, field_visitor *visit, void *context)
{
	size_t width = field->elementsize && field->elementsize <= 8 ? field->elementsize : 1;
	size_t count = value->length / width;
	struct field *items = xcalloc(count, sizeof(*items));
	struct tep_format_field element = { .size = (int)width,
					    .flags = field->flags & TEP_FIELD_IS_SIGNED };

	for (size_t i = 0; i < count; i++) {
		const uint8_t *from = (const uint8_t *)value->text + i * width;

		items[i] = number_field(
			field, (uint64_t)ftrace_value(trace, &element, from, width).number);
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
	for (const struct tep_format_field *field = format->fields; field; field = field->next) {
		struct value value = ftrace_value(trace, field, event->raw, event->raw_size);
		bool is_marker = event->kind == EVENT_MARKER && field == format->known[0];

		if (!value.present)
			continue;
		if (!value.text) {
			struct field number = number_field(field, (uint64_t)value.number);

			visit(context, &number);
		} else if (is_marker ||
			   (strstr(field->type, "char") && !strstr(field->type, "unsigned"))) {
			char *text = xstrndup(value.text,
					      is_marker ? event->string.length : value.length);

			visit(context, &(struct field){ field->name, FIELD_TEXT, .text = text });
			free(text);
		} else {
			visit_list(trace, field, &value, visit, context);
		}
	}
}

static char *resolve_function(void *context, unsigned long long *address, char **module)
{
	const struct symbol *symbol = symbols_find(context, *address);

	*module = NULL;
	if (symbol)
		*address = symbol->address;
	return symbol ? (char *)symbol->name : NULL;
}

static bool can_print(struct ftrace_format *format, const struct event *event)
{
	struct ftrace_decoder *decoder = format->decoder;

	if (!format->printer_parsed && format->type.format) {
		format->printer_parsed = true;
		format->printer = parse(format, &decoder->printers, format->type.format,
					strlen(format->type.format));
		if (format->printer)
			tep_set_function_resolver(decoder->printers, resolve_function,
						  decoder->symbols);
	}
	if (!format->printer || ((unsigned)format->printer->flags & TEP_EVENT_FL_FAILED))
		return false;
	for (const struct tep_format_field *field = format->printer->format.fields; field;
	     field = field->next)
		if (!ftrace_value(decoder->trace, field, event->raw, event->raw_size).present)
			return false;
	return true;
}

void ftrace_describe(const struct event *event, struct bytes *out)
{
	struct ftrace_format *format = (struct ftrace_format *)event->type;

	if (event->kind == EVENT_MARKER) {
		bytes_append(out, event->string.text, event->string.length);
		return;
	}
	if (event->kind == EVENT_STACK || !can_print(format, event)) {
		event_format_fields(event, out);
		return;
	}

	/* The copy is terminated, since the library takes strings to be. */
	uint8_t *copy = memcpy(xcalloc(1, event->raw_size + 8), event->raw, event->raw_size);
	struct tep_record record = { .data = copy,
				     .size = (int)event->raw_size,
				     .cpu = event->cpu };
	struct trace_seq text;

	trace_seq_init(&text);
	tep_print_event(format->decoder->printers, &text, &record, "%s", TEP_PRINT_INFO);
	bytes_append(out, text.buffer, text.len);
	trace_seq_destroy(&text);
	free(copy);
}
