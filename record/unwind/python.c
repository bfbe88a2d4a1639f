#include "record/unwind/python.h"

#include <inttypes.h>

#include "common/pattern.h"
#include "record/unwind/python_copy.h"
#include "record/unwind/python_lines.h"
#include "record/unwind/wide_text.h"

#define EVALUATOR "_PyEval_EvalFrameDefault"

enum {
	FIRST_MINOR = 9,
	LONGEST_PROLOGUE = 384,
};

/* Each version has added one of these to the stable ABI. The last is too new to have a layout. */
static const char *const additions[PYTHON_LAYOUTS + 1] = {
	"PyCMethod_New",     "PyIter_Send",     "PyType_GetName", "PyType_FromMetaclass",
	"PyDict_GetItemRef", "PyUnicode_Equal", "PySys_GetAttr",
};

static unsigned version_of(const struct elf_symbols *symbols)
{
	const struct symbol_table *table = &symbols->table;
	bool evaluates = false;
	unsigned known = 0;

	for (size_t i = 0; i < table->all.count; i++) {
		const char *name = table->all.at[i].name;

		evaluates |= strcmp(name, EVALUATOR) == 0;
		for (unsigned row = known; *name == 'P' && row < ARRAY_SIZE(additions); row++)
			known = strcmp(name, additions[row]) == 0 ? row + 1 : known;
	}
	return evaluates && known && known <= PYTHON_LAYOUTS ? FIRST_MINOR + known - 1 : 0;
}

/* Returns what follows the frame at *OFFSET, and moves past that. NULL at the end. */
static const uint8_t *take_frame(const struct stack_copy *copy, size_t *offset,
				 struct python_frame *frame)
{
	const uint8_t *start = copy->stack + copy->stack_size + *offset;

	if (*offset + sizeof(*frame) > copy->script_size)
		return NULL;
	memcpy(frame, start, sizeof(*frame));
	*offset += sizeof(*frame) + frame->name.size + frame->file.size + frame->lines_size;
	return *offset <= copy->script_size ? start + sizeof(*frame) : NULL;
}

static bool is_in_evaluator(const struct native_frame *native, uint64_t below)
{
	return native && native->symbols &&
	       text_starts_with_any(elf_symbols_name(native->symbols, native->address - below),
				    EVALUATOR);
}

/*
 * The layout that fitted must be the binary's. And as the evaluator starts, 3.11 and 3.12 point to
 * a _PyCFrame before they fill it in.
 */
static bool can_trust(const struct script *script, const struct native_frame *native)
{
	const struct stack_copy *copy = script->copy;

	return copy->python.row < PYTHON_LAYOUTS &&
	       python_layouts[copy->python.row].minor == script->version &&
	       !(python_layouts[copy->python.row].has_cframe && is_in_evaluator(native, 0) &&
		 native->was_interrupted && !is_in_evaluator(native, LONGEST_PROLOGUE));
}

static void reach(struct script *script, const struct native_frame *native)
{
	struct python_frame frame;
	size_t offset = script->due;

	if (!can_trust(script, native)) {
		script->offset = script->due = script->copy->script_size;
	} else if (!native) {
		script->due = script->copy->script_size;
	} else if (script->version < 11) {
		/* Each frame has a call of the evaluator to itself. */
		if (is_in_evaluator(native, 0) && take_frame(script->copy, &offset, &frame))
			script->due = offset;
	} else {
		while (take_frame(script->copy, &offset, &frame) && frame.anchor < native->top)
			script->due = frame.anchor ? offset : script->due;
	}
}

static bool add_text(const uint8_t *data, struct python_text text, struct bytes *out)
{
	return text.size && wide_text_append(out, data, text.size, text.width);
}

static bool next(struct script *script, struct bytes *name)
{
	struct python_frame frame;
	const uint8_t *data;
	size_t start = name->size;

	do {
		if (script->offset >= script->due ||
		    !(data = take_frame(script->copy, &script->offset, &frame)))
			return false;
	} while (frame.is_hidden);
	bytes_puts(name, "py::");

	bool has_name = add_text(data, frame.name, name);

	bytes_puts(name, ":");
	if (has_name && add_text(data + frame.name.size, frame.file, name))
		bytes_printf(name, ":%" PRId64,
			     python_line(script->version, &frame,
					 data + frame.name.size + frame.file.size));
	else
		name->size = start;
	return true;
}

const struct interpreter python_interpreter = { version_of, python_copy, reach, next };
