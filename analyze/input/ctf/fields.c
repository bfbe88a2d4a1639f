#include "analyze/input/ctf/lttng.h"

enum {
	MAX_NESTING = 8
};

struct value ctf_value(const struct babeltrace *bt, const bt_field *field)
{
	if (!field)
		return (struct value){ 0 };

	bt_field_class_type type = bt->field_get_class_type(field);

	if (bt_field_class_type_is(type, BT_FIELD_CLASS_TYPE_SIGNED_INTEGER))
		return (struct value){ true, .number = bt->field_integer_signed_get_value(field) };
	if (bt_field_class_type_is(type, BT_FIELD_CLASS_TYPE_UNSIGNED_INTEGER))
		return (struct value){
			true, .number = (int64_t)bt->field_integer_unsigned_get_value(field)
		};
	if (type == BT_FIELD_CLASS_TYPE_STRING)
		return (struct value){ true, 0, bt->field_string_get_value(field),
				       bt->field_string_get_length(field) };
	return (struct value){ 0 };
}

uint64_t ctf_member_count(const struct babeltrace *bt, const bt_field_class *structure)
{
	return structure ? bt->field_class_structure_get_member_count(structure) : 0;
}

const char *ctf_member_name(const struct babeltrace *bt, const bt_field_class *structure,
			    uint64_t index)
{
	return bt->field_class_structure_member_get_name(
		bt->field_class_structure_borrow_member_by_index_const(structure, index));
}

/* What the fields of one visit point to. */
typedef VECTOR(void *) allocations;

/* Arrays and structures both become lists. */
// NOLINTNEXTLINE(misc-no-recursion): the depth is limited
static struct field convert(const struct babeltrace *bt, const bt_field *from, int depth,
			    allocations *owned)
{
	bt_field_class_type type = bt->field_get_class_type(from);
	bool is_array = bt_field_class_type_is(type, BT_FIELD_CLASS_TYPE_ARRAY);
	struct value value = ctf_value(bt, from);

	if (value.text)
		return (struct field){ .kind = FIELD_TEXT, .text = value.text };
	if (value.present)
		return (struct field){
			.kind = bt_field_class_type_is(type, BT_FIELD_CLASS_TYPE_SIGNED_INTEGER)
					? FIELD_SIGNED
					: FIELD_UNSIGNED,
			.number = (uint64_t)value.number,
		};
	if (bt_field_class_type_is(type, BT_FIELD_CLASS_TYPE_REAL)) {
		char *text = xasprintf("%.17g",
				       type == BT_FIELD_CLASS_TYPE_SINGLE_PRECISION_REAL
					       ? bt->field_real_single_precision_get_value(from)
					       : bt->field_real_double_precision_get_value(from));

		*vector_push(owned) = text;
		return (struct field){ .kind = FIELD_TEXT, .text = text };
	}
	if (depth < MAX_NESTING && bt_field_class_type_is(type, BT_FIELD_CLASS_TYPE_VARIANT))
		return convert(bt, bt->field_variant_borrow_selected_option_field_const(from),
			       depth + 1, owned);
	if (depth == MAX_NESTING || (!is_array && type != BT_FIELD_CLASS_TYPE_STRUCTURE))
		return (struct field){ .kind = FIELD_LIST };

	size_t count = is_array ? bt->field_array_get_length(from)
				: ctf_member_count(bt, bt->field_borrow_class_const(from));
	struct field *items = xcalloc(count, sizeof(*items));

	*vector_push(owned) = items;
	for (size_t i = 0; i < count; i++)
		items[i] = convert(
			bt,
			is_array ? bt->field_array_borrow_element_field_by_index_const(from, i)
				 : bt->field_structure_borrow_member_field_by_index_const(from, i),
			depth + 1, owned);
	return (struct field){ .kind = FIELD_LIST, .items = items, .item_count = count };
}

/* A member whose name starts with an underscore is only the length of the next. */
static void visit_members(const struct babeltrace *bt, const bt_field *structure,
			  const char *prefix, field_visitor *visit, void *context)
{
	const bt_field_class *class = structure ? bt->field_borrow_class_const(structure) : NULL;
	allocations owned = { 0 };

	for (uint64_t i = 0, count = ctf_member_count(bt, class); i < count; i++) {
		const char *name = ctf_member_name(bt, class, i);

		if (*name == '_')
			continue;

		struct field field = convert(
			bt, bt->field_structure_borrow_member_field_by_index_const(structure, i), 0,
			&owned);

		if (prefix) {
			name = xasprintf("%s%s", prefix, name);
			*vector_push(&owned) = (char *)name;
		}
		field.name = name;
		visit(context, &field);
	}
	while (owned.count)
		free(owned.at[--owned.count]);
	free(owned.at);
}

void ctf_visit_fields(const struct event *event, field_visitor *visit, void *context)
{
	const struct babeltrace *bt = ((const struct ctf_type *)event->type)->bt;

	visit_members(bt, bt->event_borrow_payload_field_const(event->raw), NULL, visit, context);
	visit_members(bt, bt->event_borrow_common_context_field_const(event->raw), "context_",
		      visit, context);
	visit_members(bt, bt->event_borrow_specific_context_field_const(event->raw), "context_",
		      visit, context);
}
