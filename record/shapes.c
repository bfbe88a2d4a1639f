#include "record/shapes.h"

#include <event-parse.h>

static bool is_event(const struct tep_event *event, const char *system, const char *name)
{
	return strcmp(event->system, system) == 0 && strcmp(event->name, name) == 0;
}

static struct extent extent_of(const struct tep_format_field *field)
{
	return (struct extent){ (uint32_t)field->offset, (uint32_t)field->size };
}

/* Fields are listed in the order of their offsets. */
static void find_stale_bytes(const struct tep_event *event, struct shape *shape)
{
	enum {
		COMMON_FIELDS_END = 8
	};
	uint32_t end = COMMON_FIELDS_END, alignment = 4;
	bool open_ended = strcmp(event->system, "ftrace") == 0;

	for (const struct tep_format_field *field = event->format.fields; field;
	     field = field->next) {
		struct extent extent = extent_of(field);

		if (extent.offset > end && field != event->format.fields)
			*vector_push(&shape->holes) = (struct extent){ end, extent.offset - end };
		end = MAX(end, extent.offset + extent.size);
		if (!extent.size || (field->flags & TEP_FIELD_IS_RELATIVE))
			open_ended = true;
		else if (field->flags & TEP_FIELD_IS_DYNAMIC)
			*vector_push(&shape->data_locs) = extent.offset;
		if (field->elementsize == 8)
			alignment = 8;
		if ((strcmp(event->system, "block") == 0 && strcmp(field->name, "rwbs") == 0) ||
		    (is_event(event, "ftrace", "print") && strcmp(field->name, "buf") == 0))
			shape->text = extent;
	}
	shape->fields_end = open_ended ? 0 : end;
	shape->stale = shape->holes.count || shape->text.offset ||
		       (!open_ended && (shape->data_locs.count || end % alignment));
}

static void add_address(const struct tep_event *event, const struct tep_print_arg *arg,
			struct shape *shape)
{
	while (arg && arg->type == TEP_PRINT_TYPE)
		arg = arg->typecast.item;
	if (!arg || arg->type != TEP_PRINT_FIELD)
		return;

	const struct tep_format_field *field =
		tep_find_any_field((struct tep_event *)event, arg->field.name);

	if (field && (field->size == 4 || field->size == 8))
		*vector_push(&shape->addresses) = extent_of(field);
}

/* Pairs the conversions of the print format with its arguments, looking for %ps and its kin. */
static void find_addresses(const struct tep_event *event, struct shape *shape)
{
	const struct tep_print_arg *arg = event->print_fmt.args;
	const char *at = event->print_fmt.format;

	if (event->flags & (int)TEP_EVENT_FL_FAILED)
		return;
	while (arg && at && (at = strchr(at, '%'))) {
		if (*++at == '%') {
			at++;
			continue;
		}
		for (; *at && strchr("-+ #0123456789.*hlLzjt", *at); at++)
			if (*at == '*' && arg)
				arg = arg->next;
		if (at[0] == 'p' && at[1] && strchr("sSfF", at[1]))
			add_address(event, arg, shape);
		if (arg)
			arg = arg->next;
	}
}

static void describe(struct tep_event *event, struct shape *shape)
{
	const struct tep_format_field *callers = tep_find_field(event, "caller");

	shape->lifecycle = is_event(event, "task", "task_newtask") ||
			   is_event(event, "task", "task_rename") ||
			   is_event(event, "sched", "sched_process_exec") ||
			   is_event(event, "sched", "sched_process_exit");
	find_stale_bytes(event, shape);
	if (callers && is_event(event, "ftrace", "kernel_stack"))
		shape->stack = (struct extent){ (uint32_t)callers->offset,
						callers->elementsize == 4 ? 4 : 8 };
	else
		find_addresses(event, shape);
}

void shapes_add(struct shapes *shapes, const char *system, const char *format)
{
	struct tep_handle *parser = tep_alloc();
	struct tep_event *event = NULL;

	if (!parser)
		return;
	tep_set_loglevel(TEP_LOG_NONE);
	tep_set_long_size(parser, sizeof(long));
	tep_parse_format(parser, &event, format, strlen(format), system);
	if (event && event->id >= 0 && event->id <= UINT16_MAX) {
		shapes->by_id = array_reserve(shapes->by_id, &shapes->count, (size_t)event->id + 1,
					      sizeof(*shapes->by_id));
		describe(event, &shapes->by_id[event->id]);
	}
	tep_free(parser);
}

void shapes_free(struct shapes *shapes)
{
	for (size_t i = 0; i < shapes->count; i++) {
		free(shapes->by_id[i].holes.at);
		free(shapes->by_id[i].data_locs.at);
		free(shapes->by_id[i].addresses.at);
	}
	free(shapes->by_id);
	*shapes = (struct shapes){ 0 };
}

static void scrub_tail(const struct shape *shape, uint8_t *payload, uint32_t size)
{
	uint32_t end = shape->fields_end;

	if (!end || end > size)
		return;
	for (size_t i = 0; i < shape->data_locs.count; i++) {
		uint32_t location; /* the length above the offset */

		memcpy(&location, payload + shape->data_locs.at[i], sizeof(location));
		end = MAX(end, (location & UINT16_MAX) + (location >> 16));
	}
	if (end < size)
		memset(payload + end, 0, size - end);
}

void shape_scrub(const struct shape *shape, uint8_t *payload, uint32_t size)
{
	for (size_t i = 0; i < shape->holes.count; i++) {
		struct extent hole = shape->holes.at[i];

		if (hole.offset + hole.size <= size)
			memset(payload + hole.offset, 0, hole.size);
	}
	if (shape->text.offset && shape->text.offset + shape->text.size <= size) {
		char *text = (char *)payload + shape->text.offset;
		size_t room = shape->text.size ? shape->text.size : size - shape->text.offset;
		size_t length = strnlen(text, room);

		memset(text + length, 0, room - length);
	}
	scrub_tail(shape, payload, size);
}

static void push_address(const uint8_t *at, uint32_t size, address_list *out)
{
	uint32_t narrow;

	if (size == sizeof(narrow)) {
		memcpy(&narrow, at, sizeof(narrow));
		*vector_push(out) = narrow;
	} else {
		memcpy(vector_push(out), at, sizeof(*out->at));
	}
}

void shape_addresses(const struct shape *shape, const uint8_t *payload, uint32_t size,
		     address_list *out)
{
	for (size_t i = 0; i < shape->addresses.count; i++) {
		struct extent field = shape->addresses.at[i];

		if (field.offset + field.size <= size)
			push_address(payload + field.offset, field.size, out);
	}
	for (struct extent frame = shape->stack; frame.size && frame.offset + frame.size <= size;
	     frame.offset += frame.size)
		push_address(payload + frame.offset, frame.size, out);
}
