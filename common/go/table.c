#include "common/go/table.h"

#define MAGIC_1_18 0xfffffff0U
#define MAGIC_1_20 0xfffffff1U
#define FLAG_TOP_FRAME 1U
#define FLAG_WRITES_SP 2U

/* The header's words. */
enum {
	HEADER_COUNT = 0,
	HEADER_NAMES = 3,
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
	FUNCTION_FLAGS_1_18 = 37,
	FUNCTION_FLAGS_1_20 = 41,
};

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
				  header_word(data, HEADER_FUNCTIONS) };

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

static uint64_t read_varint(const struct go_table *table, uint64_t *offset)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 35 && *offset < table->size; shift += 7) {
		uint8_t byte = table->data[(*offset)++];

		value |= (uint64_t)(byte & 127) << shift;
		if (byte < 128)
			break;
	}
	return value;
}

/* The table is pairs: a zigzag change of the value, and for how many instructions that holds. */
static int64_t value_at(const struct go_table *table, uint64_t offset, uint64_t into_function)
{
	int64_t value = -1;

	for (uint64_t covered = 0, change;
	     covered <= into_function && (change = read_varint(table, &offset));) {
		value += change & 1 ? ~(int64_t)(change >> 1) : (int64_t)(change >> 1);
		covered += read_varint(table, &offset) * table->data[HEADER_INSTRUCTION_SIZE];
	}
	return value;
}

bool go_table_spans(const struct go_table *table, uint64_t start, uint64_t end)
{
	return table->count && table->text + start_of(table, 0) == start &&
	       table->text + start_of(table, table->count) == end;
}

bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *found)
{
	uint64_t within = address - table->text, low = 0, high = table->count;

	if (!table->count || within < start_of(table, 0) || within >= start_of(table, table->count))
		return false;
	while (high - low > 1) {
		uint64_t middle = low + (high - low) / 2;

		*(start_of(table, middle) <= within ? &low : &high) = middle;
	}

	uint64_t record =
		table->functions + word_at(table, table->functions + low * INDEX_ENTRY_SIZE + 4);
	uint64_t name = table->names + word_at(table, record + FUNCTION_NAME);
	uint64_t sizes = table->value_tables + word_at(table, record + FUNCTION_FRAME_SIZES);

	if (name >= table->size || !memchr(table->data + name, '\0', (size_t)(table->size - name)))
		return false;

	int64_t frame_size = value_at(table, sizes, within - start_of(table, low));
	uint64_t flags = word_at(table, record + (load_le32(table->data) == MAGIC_1_18
							  ? FUNCTION_FLAGS_1_18
							  : FUNCTION_FLAGS_1_20));

	*found = (struct go_function){ (const char *)table->data + name,
				       (uint64_t)MAX(frame_size, 0),
				       flags & (FLAG_TOP_FRAME | FLAG_WRITES_SP) };
	return true;
}
