#include "record/unwind/vm/hotspot/method.h"

#include <inttypes.h>

#include "record/unwind/vm/hotspot/describe.h"

enum {
	LONG_PAIR = 0xff,
};

struct number_stream {
	const uint8_t *at, *end;
	bool has_failed;
};

static uint32_t take_signed(struct vm_plan *plan, struct number_stream *stream)
{
	size_t left = (size_t)(stream->end - stream->at);
	uint64_t bytes = 0;

	memcpy(&bytes, stream->at, MIN(left, sizeof(bytes)));

	uint64_t taken = hotspot_number(plan, bytes);
	uint32_t number = (uint32_t)taken;

	stream->has_failed |= !taken || taken >> 32 > left;
	stream->at += MIN(taken >> 32, left);
	return number >> 1 ^ -(number & 1);
}

/* The table has steps in position and line, in any order, and ends with a 0. */
static uint32_t line_at(struct vm_plan *plan, const struct java_method *method, uint64_t wanted)
{
	const uint8_t *lines = method->rest + method->name_size;
	struct number_stream stream = { lines, .end = lines + method->lines_size };
	uint32_t position = 0, line = 0, best_position = 0, best_line = 0;

	while (stream.at < stream.end && !stream.has_failed) {
		uint32_t pair = *stream.at++;

		if (!pair)
			return best_line;
		position += pair == LONG_PAIR ? take_signed(plan, &stream) : pair >> 3;
		line += pair == LONG_PAIR ? take_signed(plan, &stream) : pair & 7;
		if (position == wanted && !stream.has_failed)
			return line;
		if (position < wanted && position >= best_position) {
			best_position = position;
			best_line = line;
		}
	}
	return 0;
}

void java_method_name(struct vm_plan *plan, const struct java_method *method, uint64_t position,
		      struct bytes *names)
{
	bytes_append(names, method->rest, method->name_size);
	bytes_printf(names, ":%" PRIu32,
		     position < method->bytecode_size ? line_at(plan, method, position) : 0);
	bytes_append(names, "", 1);
}

/* A class's name has slashes for dots, and a plus for the slash of a hidden class. */
static bool add_text(const struct part *part, struct bytes *out)
{
	uint8_t *text = memcpy(bytes_extend(out, part->size), part + 1, part->size);
	bool is_class = part->tag == PART_CLASS;

	for (size_t i = 0; i < part->size; i++) {
		if (text[i] < ' ')
			return false;
		if (is_class && text[i] == '/')
			text[i] = '.';
		else if (is_class && part->size - i > 3 && memcmp(text + i, "+0x", 3) == 0)
			text[i] = '/';
	}
	return true;
}

bool java_method_parse(const struct description *description, struct java_method *method,
		       struct bytes *rest)
{
	static const char *const after[] = {
		[PART_CLASS] = ".", [PART_NAME] = "\t", [PART_FILE] = ""
	};
	const struct method_head *head = (const struct method_head *)description->bytes;
	__u64 offset = sizeof(*head);
	const struct part *part;

	bytes_puts(rest, "java::");
	while ((part = description_next(description, &offset)) && part->tag < PART_LINES) {
		if (!add_text(part, rest))
			return false;
		bytes_puts(rest, after[part->tag]);
	}
	*method = (struct java_method){ head->bytecode, head->bytecode_size, rest->size,
					part ? part->size : 0 };
	if (part)
		bytes_append(rest, part + 1, part->size);
	return true;
}
