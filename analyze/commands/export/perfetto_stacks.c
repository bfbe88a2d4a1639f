#include "analyze/commands/export/perfetto_stacks.h"

#include "analyze/commands/export/protobuf.h"

/* Field numbers, named MESSAGE_FIELD. */
enum {
	INTERNED_FUNCTION_NAME = 5,
	INTERNED_FRAME = 6,
	INTERNED_CALLSTACK = 7,
	INTERNED_BUILD_ID = 16,
	INTERNED_PATH = 17,
	INTERNED_MAPPING = 19,
	STRING_TEXT = 2,
	MAPPING_BUILD_ID = 2,
	MAPPING_PATH = 7,
	FRAME_FUNCTION_NAME = 2,
	FRAME_MAPPING = 3,
	FRAME_OFFSET = 4,
	CALLSTACK_FRAME = 2,
};

static uint64_t string_id(struct map *ids, unsigned table, const char *text, struct bytes *interned)
{
	struct bytes message = { 0 };

	put_text(&message, STRING_TEXT, text);
	return put_once(ids, interned, table, &message);
}

static uint64_t frame_id(struct map *ids, const struct place *place, struct bytes *interned)
{
	struct bytes mapping = { 0 }, frame = { 0 }, name = { 0 };
	const struct frame *at = place->frame;

	put_number(&mapping, MAPPING_BUILD_ID, string_id(ids, INTERNED_BUILD_ID, "", interned));
	put_number(&mapping, MAPPING_PATH,
		   string_id(ids, INTERNED_PATH, place_module(place), interned));
	place_name(place, &name);
	put_number(&frame, FRAME_FUNCTION_NAME,
		   string_id(ids, INTERNED_FUNCTION_NAME, bytes_text(&name), interned));
	put_number(&frame, FRAME_MAPPING, put_once(ids, interned, INTERNED_MAPPING, &mapping));
	put_number(&frame, FRAME_OFFSET, frame_has_offset(at) ? at->offset : 0);
	bytes_free(&name);
	return put_once(ids, interned, INTERNED_FRAME, &frame);
}

uint64_t perfetto_stack_id(struct perfetto_stacks *self, const place_list *places,
			   struct bytes *interned)
{
	struct bytes stack = { 0 };

	for (size_t i = places->count; i--;) {
		const struct place *place = &places->at[i];
		uintptr_t frame = (uintptr_t)place->frame, function = (uintptr_t)place->function;
		uintptr_t id = (uintptr_t)map_get(&self->frames, frame, function);

		if (!id) {
			id = (uintptr_t)frame_id(&self->ids, place, interned);
			map_put(&self->frames, frame, function, (void *)id);
		}
		put_number(&stack, CALLSTACK_FRAME, id);
	}
	return put_once(&self->ids, interned, INTERNED_CALLSTACK, &stack);
}
