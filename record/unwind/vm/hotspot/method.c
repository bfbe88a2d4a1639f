#include "record/unwind/vm/hotspot/method.h"

#include <inttypes.h>

#include "record/unwind/vm/hotspot/layout.h"
#include "record/unwind/vm/witness.h"

enum {
	LONGEST_SYMBOL = 1024,
	LONGEST_LINES = 16 << 10,
	HAS_LINES = 1,
	LONG_PAIR = 0xff,
	FIRST_HIGH_BYTE = 192,
	LONGEST_NUMBER = 5,
	FIRST_WITHOUT_ZEROS = 20, /* the version from which no byte of a number is 0 */
};

uint32_t hotspot_take_number(const struct vm_process *process, struct number_stream *stream)
{
	uint32_t sum = 0, least = hotspot_layout(process)->version >= FIRST_WITHOUT_ZEROS;

	for (int i = 0; stream->at < stream->end && *stream->at >= least; i++) {
		uint32_t byte = *stream->at++;

		sum += (byte - least) << 6 * i;
		if (byte < FIRST_HIGH_BYTE || i == LONGEST_NUMBER - 1)
			return sum;
	}
	stream->has_failed = true;
	return 0;
}

static uint32_t take_signed(const struct vm_process *process, struct number_stream *stream)
{
	uint32_t number = hotspot_take_number(process, stream);

	return number >> 1 ^ -(number & 1);
}

/* The table has steps in position and line, in any order, and ends with a 0. */
static uint32_t line_at(const struct vm_process *process, const struct java_method *method,
			uint64_t wanted)
{
	const uint8_t *lines = method->rest + method->name_size;
	struct number_stream stream = { lines, .end = lines + method->lines_size };
	uint32_t position = 0, line = 0, best_position = 0, best_line = 0;

	while (stream.at < stream.end && !stream.has_failed) {
		uint32_t pair = *stream.at++;

		if (!pair)
			return best_line;
		position += pair == LONG_PAIR ? take_signed(process, &stream) : pair >> 3;
		line += pair == LONG_PAIR ? take_signed(process, &stream) : pair & 7;
		if (position == wanted && !stream.has_failed)
			return line;
		if (position < wanted && position >= best_position) {
			best_position = position;
			best_line = line;
		}
	}
	return 0;
}

void java_method_name(const struct vm_process *process, const struct java_method *method,
		      uint64_t position, struct bytes *names)
{
	bytes_append(names, method->rest, method->name_size);
	bytes_printf(names, ":%" PRIu32,
		     position < method->bytecode_size ? line_at(process, method, position) : 0);
	bytes_append(names, "", 1);
}

/* A class's name has slashes for dots, and a plus for the slash of a hidden class. */
static bool add_symbol(struct vm_process *process, uint64_t symbol, bool is_class,
		       struct bytes *out)
{
	size_t length = (size_t)hotspot_get(process, symbol, SYMBOL_LENGTH);

	if (!length || length > LONGEST_SYMBOL)
		return false;

	uint8_t *text = bytes_extend(out, length);

	if (!target_read(text, length, symbol + hotspot_layout(process)->fields[SYMBOL_BODY].at))
		return false;
	for (size_t i = 0; i < length; i++) {
		if (text[i] < ' ')
			return false;
		if (is_class && text[i] == '/')
			text[i] = '.';
		else if (is_class && length - i > 3 && memcmp(text + i, "+0x", 3) == 0)
			text[i] = '/';
	}
	return true;
}

static bool add_constant(struct vm_process *process, uint64_t pool, uint64_t index,
			 struct bytes *out)
{
	uint64_t slot = pool + process->plan.hotspot.pool_size + index * sizeof(uint64_t);

	return add_symbol(process, word_at(slot), false, out);
}

static bool add_name(struct vm_process *process, uint64_t method, struct bytes *out)
{
	uint64_t pool = hotspot_get(process, method, METHOD_CONSTANTS);
	uint64_t holder = hotspot_get(process, pool, POOL_HOLDER);
	uint64_t file =
		hotspot_get(process, pool, POOL_FILE) + hotspot_get(process, holder, CLASS_FILE);

	bytes_puts(out, "java::");
	if (!add_symbol(process, hotspot_get(process, holder, CLASS_NAME), true, out))
		return false;
	bytes_puts(out, ".");
	if (!add_constant(process, pool, hotspot_get(process, method, METHOD_NAME), out))
		return false;
	bytes_puts(out, "\t");
	return !file || add_constant(process, pool, file, out);
}

/* The bytecode follows the ConstMethod, and the lines follow that. */
const struct java_method *java_method_read(struct vm_process *process, uint64_t address,
					   struct bytes *out)
{
	uint64_t constant = hotspot_get(process, address, METHOD_CONST);
	uint64_t end = constant + hotspot_get(process, constant, METHOD_SIZE) * sizeof(uint64_t);
	struct java_method method = { constant + hotspot_layout(process)->fields[SIZE_OF_METHOD].at,
				      .bytecode_size =
					      hotspot_get(process, constant, METHOD_CODE_SIZE) };
	uint64_t lines = method.bytecode + method.bytecode_size;

	out->size = 0;
	bytes_extend(out, sizeof(method));
	if (lines > end || !add_name(process, constant, out))
		return NULL;
	method.name_size = out->size - sizeof(method);
	if (hotspot_get(process, constant, METHOD_FLAGS) & HAS_LINES)
		method.lines_size = (size_t)MIN(end - lines, LONGEST_LINES);
	if (method.lines_size &&
	    !target_read(bytes_extend(out, method.lines_size), method.lines_size, lines))
		return NULL;
	return memcpy(out->data, &method, sizeof(method));
}
