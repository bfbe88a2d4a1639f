#include "analyze/trace/fields.h"

#include "analyze/trace/symbolizer.h"
#include "common/digits.h"
#include "common/mem.h"

void field_format(const struct field *field, struct bytes *out)
{
	switch (field->kind) {
	case FIELD_SIGNED:
		put_integer(out, (int64_t)field->number);
		break;
	case FIELD_UNSIGNED:
		put_digits(out, field->number, 10, 1);
		break;
	case FIELD_TEXT:
		bytes_puts(out, field->text);
		break;
	case FIELD_LIST:
		bytes_puts(out, "[");
		for (size_t i = 0; i < field->item_count; i++) {
			bytes_puts(out, i ? "," : "");
			field_format(&field->items[i], out);
		}
		bytes_puts(out, "]");
		break;
	}
}

struct field_line {
	struct bytes *out;
	const char *separator;
};

static void append_field(void *context, const struct field *field)
{
	struct field_line *line = context;

	bytes_puts(line->out, line->separator);
	bytes_puts(line->out, field->name);
	bytes_puts(line->out, "=");
	field_format(field, line->out);
	line->separator = " ";
}

void event_format_fields(const struct event *event, struct bytes *out)
{
	event->type->visit_fields(event, append_field, &(struct field_line){ out, "" });
}

void event_describe(const struct event *event, struct bytes *out)
{
	if (event->type->describe)
		event->type->describe(event, out);
	else
		event_format_fields(event, out);
}

void stack_visit_fields(const struct event *event, field_visitor *visit, void *context)
{
	const struct stack *stack = event->stack;
	struct field *frames = xcalloc(stack->depth, sizeof(*frames));

	for (size_t i = 0; i < stack->depth; i++)
		frames[i] = (struct field){ .kind = FIELD_TEXT,
					    .text = frame_locate(stack->frames[i]).name };
	visit(context,
	      &(struct field){ "caller", FIELD_LIST, .items = frames, .item_count = stack->depth });
	free(frames);
}

struct wanted_field {
	const char *name;
	uint64_t *number;
	uint8_t *bytes;
	uint64_t *numbers;
	size_t size, found;
};

static void copy_if_wanted(void *context, const struct field *field)
{
	struct wanted_field *wanted = context;

	if (wanted->found || strcmp(field->name, wanted->name) != 0)
		return;
	if (wanted->numbers) {
		for (; wanted->found < MIN(wanted->size, field->item_count); wanted->found++)
			wanted->numbers[wanted->found] = field->items[wanted->found].number;
	} else if (field->kind == FIELD_TEXT) {
		for (; wanted->found < wanted->size && field->text[wanted->found]; wanted->found++)
			wanted->bytes[wanted->found] = (uint8_t)field->text[wanted->found];
	} else if (field->kind == FIELD_LIST) {
		for (; wanted->found < MIN(wanted->size, field->item_count); wanted->found++)
			wanted->bytes[wanted->found] = (uint8_t)field->items[wanted->found].number;
	} else if (wanted->number) {
		*wanted->number = field->number;
		wanted->found = 1;
	}
}

static size_t find_field(const struct event *event, struct wanted_field wanted)
{
	if (event->type->visit_field)
		event->type->visit_field(event, wanted.name, copy_if_wanted, &wanted);
	else
		event->type->visit_fields(event, copy_if_wanted, &wanted);
	return wanted.found;
}

bool event_number(const struct event *event, const char *name, uint64_t *number)
{
	return (event->type->read_number && event->type->read_number(event, name, number)) ||
	       find_field(event, (struct wanted_field){ name, .number = number });
}

size_t event_bytes(const struct event *event, const char *name, void *out, size_t size)
{
	return find_field(event, (struct wanted_field){ name, .bytes = out, .size = size });
}

int64_t event_amount(const struct event *event, const char *name)
{
	uint64_t number = 0;

	event_number(event, name, &number);
	return (int64_t)MIN(number, (uint64_t)MAX_TIME_NS);
}

size_t event_numbers(const struct event *event, const char *name, uint64_t *out, size_t count)
{
	return find_field(event, (struct wanted_field){ name, .numbers = out, .size = count });
}
