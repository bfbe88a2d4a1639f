#include "analyze/input/perfetto/payload.h"

enum {
	MAX_FIELDS = 256,
	/* Of protobuf's FieldDescriptorProto. */
	TYPE_INT64 = 3,
	TYPE_INT32 = 5,
};

static struct payload *payload_new(struct obstack *storage, uint32_t number, const char *name,
				   size_t most)
{
	struct payload *payload =
		obstack_take(storage, sizeof(*payload) + most * sizeof(struct field));

	*payload = (struct payload){ number, name, 0, (struct field *)(payload + 1) };
	return payload;
}

static struct field list_field(const char *name, const uint64_t *numbers, size_t count,
			       struct obstack *storage)
{
	struct field *items = obstack_take(storage, count * sizeof(*items));

	for (size_t i = 0; i < count; i++)
		items[i] = (struct field){ .kind = FIELD_UNSIGNED, .number = numbers[i] };
	return (struct field){ name, FIELD_LIST, .items = items, .item_count = count };
}

/* A field that is left out is 0, or empty. */
static struct field known_field(const ProtobufCMessage *message,
				const ProtobufCFieldDescriptor *field, struct obstack *storage)
{
	const void *at = (const char *)message + field->offset;

	if (field->label == PROTOBUF_C_LABEL_REPEATED)
		return list_field(
			field->name, *(uint64_t *const *)at,
			MIN(*(const size_t *)((const char *)message + field->quantifier_offset),
			    MAX_FIELDS),
			storage);
	switch (field->type) {
	case PROTOBUF_C_TYPE_STRING:
		return (struct field){ field->name, FIELD_TEXT,
				       .text = *(char *const *)at ? *(char *const *)at : "" };
	case PROTOBUF_C_TYPE_INT32:
		return (struct field){ field->name, FIELD_SIGNED,
				       .number = (uint64_t)(int64_t) * (const int32_t *)at };
	case PROTOBUF_C_TYPE_UINT32:
		return (struct field){ field->name, FIELD_UNSIGNED,
				       .number = *(const uint32_t *)at };
	default:
		return (struct field){ field->name,
				       field->type == PROTOBUF_C_TYPE_INT64 ? FIELD_SIGNED
									    : FIELD_UNSIGNED,
				       .number = *(const uint64_t *)at };
	}
}

static struct payload *known_payload(const Pf__Event *event, struct obstack *storage)
{
	const ProtobufCFieldDescriptor *member = protobuf_c_message_descriptor_get_field(
		&pf__event__descriptor, event->payload_case);
	const ProtobufCMessage *message =
		*(ProtobufCMessage *const *)((const char *)event + member->offset);
	const ProtobufCMessageDescriptor *type = message->descriptor;
	struct payload *payload = payload_new(storage, member->id, member->name, type->n_fields);

	for (; payload->count < type->n_fields; payload->count++)
		payload->fields[payload->count] =
			known_field(message, &type->fields[payload->count], storage);
	return payload;
}

static struct payload *generic_payload(const Pf__Generic *generic, struct obstack *storage)
{
	size_t count = MIN(generic->n_fields, MAX_FIELDS);
	struct payload *payload =
		payload_new(storage, PF__EVENT__PAYLOAD_GENERIC, generic->name, count);

	for (; payload->count < count; payload->count++) {
		const Pf__GenericField *field = generic->fields[payload->count];

		payload->fields[payload->count] = (struct field){
			field->name ? field->name : "",
			field->text         ? FIELD_TEXT
			: field->has_number ? FIELD_SIGNED
					    : FIELD_UNSIGNED,
			field->has_number ? (uint64_t)field->number : field->unsigned_number,
			.text = field->text,
		};
	}
	return payload;
}

static const char *copy_text(struct obstack *storage, const void *text, size_t length)
{
	char *copy = obstack_take(storage, length + 1);

	copy[length] = '\0';
	return memcpy(copy, text, length);
}

/* The library keeps the length before the content. */
static ProtobufCBinaryData content_of(const ProtobufCMessageUnknownField *field)
{
	uint64_t length;
	size_t skipped = read_varint(field->data, field->len, &length);

	return (ProtobufCBinaryData){ field->len - skipped, field->data + skipped };
}

static struct field unknown_field(const ProtobufCMessageUnknownField *from,
				  const Pf__MessageDescriptor *description, struct obstack *storage)
{
	struct field field = { .kind = FIELD_UNSIGNED };
	char name[24];

	for (size_t i = 0; description && i < MIN(description->n_fields, MAX_FIELDS); i++) {
		const Pf__FieldDescriptor *described = description->fields[i];

		if ((uint32_t)described->number != from->tag)
			continue;
		field.name = described->name;
		if (described->type == TYPE_INT64 || described->type == TYPE_INT32)
			field.kind = FIELD_SIGNED;
	}
	if (!field.name)
		field.name = copy_text(storage, name,
				       (size_t)snprintf(name, sizeof(name), "field%u", from->tag));
	if (from->wire_type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED) {
		ProtobufCBinaryData text = content_of(from);

		field.kind = FIELD_TEXT;
		field.text = copy_text(storage, text.data, text.len);
	} else if (from->wire_type == PROTOBUF_C_WIRE_TYPE_VARINT) {
		read_varint(from->data, from->len, &field.number);
	} else {
		field.number = from->len == 4 ? load_le32(from->data) : load_le64(from->data);
	}
	return field;
}

static struct payload *unknown_payload(const struct perfetto_file *file,
				       const ProtobufCMessageUnknownField *member,
				       struct obstack *storage)
{
	const Pf__MessageDescriptor *description = map_get(&file->descriptors, member->tag, 0);
	ProtobufCBinaryData content = content_of(member);
	const ProtobufCMessage *message =
		message_unpack(&pf__unread__descriptor, content.data, content.len, storage);
	size_t count = message ? MIN(message->n_unknown_fields, MAX_FIELDS) : 0;
	struct payload *payload =
		payload_new(storage, member->tag, description ? description->name : NULL, count);

	for (; payload->count < count; payload->count++)
		payload->fields[payload->count] = unknown_field(
			&message->unknown_fields[payload->count], description, storage);
	return payload;
}

struct payload *payload_of(const struct perfetto_file *file, const Pf__Event *event,
			   struct obstack *storage)
{
	if (event->payload_case == PF__EVENT__PAYLOAD_GENERIC)
		return generic_payload(event->generic, storage);
	if (event->payload_case)
		return known_payload(event, storage);
	for (unsigned i = 0; i < event->base.n_unknown_fields; i++)
		if (event->base.unknown_fields[i].wire_type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)
			return unknown_payload(file, &event->base.unknown_fields[i], storage);
	return NULL;
}

void payload_visit(const struct event *event, field_visitor *visit, void *context)
{
	const struct payload *payload = event->raw;

	for (size_t i = 0; i < payload->count; i++)
		visit(context, &payload->fields[i]);
}
