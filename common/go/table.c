#include "common/go/table.h"

#include "common/varint.h"

#define MAGIC_1_18 0xfffffff0U
#define MAGIC_1_20 0xfffffff1U
#define FLAG_TOP_FRAME 1U
#define FLAG_WRITES_SP 2U

/* The header's words. */
enum {
	HEADER_COUNT = 0,
	HEADER_NAMES = 3,
	HEADER_UNITS = 4,
	HEADER_FILES = 5,
	HEADER_VALUE_TABLES = 6,
	HEADER_FUNCTIONS = 7,
};

/* Offsets in bytes. */
enum {
	HEADER_INSTRUCTION_SIZE = 6,
	HEADER_POINTER_SIZE = 7,
	HEADER_WORDS = 8,
	HEADER_SIZE = 72,
	INDEX_ENTRY_SIZE = 8, /* a function's start within the text, and where its record is */
	FUNCTION_NAME = 4,
	FUNCTION_FRAME_SIZES = 16,
	FUNCTION_FILES = 20,
	FUNCTION_LINES = 24,
	FUNCTION_TABLE_COUNT = 28,
	FUNCTION_UNIT = 32,
	/* Back from the end of its fixed part, which the offsets of its tables and data follow. */
	FUNCTION_FLAGS = 3,
	FUNCTION_DATA_COUNT = 1,
};

enum {
	TABLE_OF_INLINED_CALLS = 2,
	DATA_OF_INLINE_TREE = 3,
	TREES_TRIED = 32,
	FUNCTIONS_TRIED = 4096,
};

/* Of a function's record, and of an entry in an inline tree. */
static const struct version {
	uint8_t function_size, call_size, call_name, call_place;
} go_1_18 = { 40, 20, 12, 16 }, go_1_20 = { 44, 16, 4, 8 };

struct function {
	uint64_t record, start, size; /* in the table, and within the text */
	uint64_t fixed_end;
};

static const struct version *version_of(const struct go_table *table)
{
	return load_le32(table->data) == MAGIC_1_18 ? &go_1_18 : &go_1_20;
}

static uint64_t header_word(const uint8_t *data, size_t index)
{
	return go_word(data + HEADER_WORDS + index * data[HEADER_POINTER_SIZE],
		       data[HEADER_POINTER_SIZE]);
}

struct go_table go_table_open(const uint8_t *data, size_t size, uint64_t text)
{
	if (size < HEADER_SIZE ||
	    (data[HEADER_POINTER_SIZE] != sizeof(uint64_t) &&
	     data[HEADER_POINTER_SIZE] != sizeof(uint32_t)) ||
	    (load_le32(data) != MAGIC_1_18 && load_le32(data) != MAGIC_1_20))
		return (struct go_table){ 0 };

	struct go_table table = { data,
				  size,
				  text,
				  header_word(data, HEADER_COUNT),
				  header_word(data, HEADER_NAMES),
				  header_word(data, HEADER_VALUE_TABLES),
				  .functions = header_word(data, HEADER_FUNCTIONS) };

	return table.count < size && table.names < size && table.value_tables < size &&
			       table.functions < size
		       ? table
		       : (struct go_table){ 0 };
}

static uint64_t word_at(const struct go_table *table, uint64_t offset)
{
	return offset + sizeof(uint32_t) <= table->size ? load_le32(table->data + offset)
							: UINT32_MAX;
}

static uint64_t start_of(const struct go_table *table, uint64_t index)
{
	return word_at(table, table->functions + index * INDEX_ENTRY_SIZE);
}

/*
 * By the table whose offset lies at FIELD; -1 without one. It is pairs: a zigzag change of the
 * value, and for how many instructions that holds.
 */
static int64_t value_at(const struct go_table *table, uint64_t field, uint64_t into_function)
{
	uint64_t offset = table->value_tables + word_at(table, field), covered = 0;
	int64_t value = -1;

	for (bool is_first = true; offset != table->value_tables && covered <= into_function;
	     is_first = false) {
		uint32_t change = (uint32_t)take_varint(table->data, table->size, &offset);

		if (!change && !is_first)
			return -1;
		value += from_zigzag(change);
		covered += (uint64_t)(uint32_t)take_varint(table->data, table->size, &offset) *
			   table->data[HEADER_INSTRUCTION_SIZE];
	}
	return value;
}

static const char *text_at(const struct go_table *table, uint64_t offset)
{
	return offset < table->size &&
			       memchr(table->data + offset, '\0', (size_t)(table->size - offset))
		       ? (const char *)table->data + offset
		       : NULL;
}

static struct function function_numbered(const struct go_table *table, uint64_t index)
{
	uint64_t record =
		table->functions + word_at(table, table->functions + index * INDEX_ENTRY_SIZE + 4);

	return (struct function){ record, start_of(table, index),
				  start_of(table, index + 1) - start_of(table, index),
				  record + version_of(table)->function_size };
}

static bool function_at(const struct go_table *table, uint64_t address, struct function *found)
{
	uint64_t within = address - table->text, low = 0, high = table->count;

	if (!table->count || within < start_of(table, 0) || within >= start_of(table, table->count))
		return false;
	while (high - low > 1) {
		uint64_t middle = low + (high - low) / 2;

		*(start_of(table, middle) <= within ? &low : &high) = middle;
	}
	*found = function_numbered(table, low);
	return true;
}

static const char *name_of(const struct go_table *table, const struct function *function)
{
	return text_at(table, table->names + word_at(table, function->record + FUNCTION_NAME));
}

bool go_table_spans(const struct go_table *table, uint64_t start, uint64_t end)
{
	return table->count && table->text + start_of(table, 0) == start &&
	       table->text + start_of(table, table->count) == end;
}

bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *found)
{
	struct function function;

	if (!function_at(table, address, &function))
		return false;

	int64_t frame_size = value_at(table, function.record + FUNCTION_FRAME_SIZES,
				      address - table->text - function.start);
	uint64_t flags = word_at(table, function.fixed_end - FUNCTION_FLAGS);

	*found = (struct go_function){ name_of(table, &function), (uint64_t)MAX(frame_size, 0),
				       flags & (FLAG_TOP_FRAME | FLAG_WRITES_SP) };
	return found->name;
}

/* The entry of its inline tree that the code there belongs to, or -1 for its own code. */
static int64_t inlined_at(const struct go_table *table, const struct function *function,
			  uint64_t into)
{
	return word_at(table, function->record + FUNCTION_TABLE_COUNT) > TABLE_OF_INLINED_CALLS
		       ? value_at(table,
				  function->fixed_end + TABLE_OF_INLINED_CALLS * sizeof(uint32_t),
				  into)
		       : -1;
}

/* Where its inline tree lies among them all; UINT32_MAX if it has none. */
static uint64_t tree_of(const struct go_table *table, const struct function *function)
{
	uint64_t tables = word_at(table, function->record + FUNCTION_TABLE_COUNT);

	return (uint8_t)word_at(table, function->fixed_end - FUNCTION_DATA_COUNT) >
			       DATA_OF_INLINE_TREE
		       ? word_at(table, function->fixed_end +
						(tables + DATA_OF_INLINE_TREE) * sizeof(uint32_t))
		       : UINT32_MAX;
}

/* The callee's name, and in *INTO where it was called. NULL if that entry makes no sense. */
static const char *inlined_call(const struct go_table *table, const struct function *function,
				int64_t entry, uint64_t *into)
{
	const struct version *version = version_of(table);
	uint64_t offset = tree_of(table, function) + (uint64_t)entry * version->call_size;

	if (entry > INT32_MAX || offset + version->call_size > table->trees_size)
		return NULL;

	uint64_t name = table->names + load_le32(table->trees + offset + version->call_name);
	const char *text = text_at(table, name);

	*into = load_le32(table->trees + offset + version->call_place);
	return text && (name == table->names || !text[-1]) && *into < function->size &&
			       inlined_at(table, function, *into) < entry
		       ? text
		       : NULL;
}

bool go_table_try_trees(struct go_table *table, const uint8_t *data, size_t size)
{
	struct go_table trial = *table;
	int sound = 0;

	trial.trees = data;
	trial.trees_size = size;
	for (uint64_t i = 0, into; i < MIN(table->count, FUNCTIONS_TRIED) && sound < TREES_TRIED;
	     i++) {
		struct function function = function_numbered(table, i);

		if (tree_of(table, &function) == UINT32_MAX)
			continue;

		const char *name = inlined_call(&trial, &function, 0, &into);

		if (!name)
			return false;
		/* Zeros would pass for a call of the first function. */
		sound += name != text_at(table, table->names);
	}
	if (sound)
		*table = trial;
	return sound;
}

static struct go_line line_at(const struct go_table *table, const struct function *function,
			      uint64_t into)
{
	int64_t file = value_at(table, function->record + FUNCTION_FILES, into);
	int64_t line = value_at(table, function->record + FUNCTION_LINES, into);
	uint64_t index = word_at(table, function->record + FUNCTION_UNIT) + (uint64_t)file;
	uint64_t name = word_at(table, (uint32_t)header_word(table->data, HEADER_UNITS) +
					       (uint32_t)index * sizeof(uint32_t));

	if (file < 0 || line <= 0)
		return (struct go_line){ 0 };
	return (struct go_line){
		.file = text_at(table, header_word(table->data, HEADER_FILES) + name), .line = line
	};
}

size_t go_table_lines(const struct go_table *table, uint64_t address, struct go_line *lines,
		      size_t most)
{
	struct function function;

	if (!function_at(table, address, &function))
		return 0;

	uint64_t into = address - table->text - function.start;

	for (size_t count = 0; count < most; count++) {
		int64_t entry = inlined_at(table, &function, into);

		lines[count] = line_at(table, &function, into);
		lines[count].function = entry < 0 ? name_of(table, &function)
						  : inlined_call(table, &function, entry, &into);
		if (!lines[count].function)
			return 0;
		if (entry < 0)
			return count + 1;
	}
	return 0;
}
