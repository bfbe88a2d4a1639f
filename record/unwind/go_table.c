#include "record/unwind/go_table.h"

#include "common/bytes.h"

#define MAGIC_1_18 0xfffffff0U
#define MAGIC_1_20 0xfffffff1U

/* Offsets in bytes, for 64-bit programs. */
enum {
	HEADER_INSTRUCTION_SIZE = 6,
	HEADER_POINTER_SIZE = 7,
	HEADER_COUNT = 8,
	HEADER_TEXT = 24,
	HEADER_NAMES = 32,
	HEADER_VALUE_TABLES = 56,
	HEADER_FUNCTIONS = 64,
	HEADER_SIZE = 72,
	INDEX_ENTRY_SIZE = 8, /* a function's start within the text, and where its record is */
	FUNCTION_NAME = 4,
	FUNCTION_FRAME_SIZES = 16,
};

struct go_table go_table_open(const uint8_t *data, size_t size, uint64_t text)
{
	if (size < HEADER_SIZE || data[HEADER_POINTER_SIZE] != sizeof(uint64_t) ||
	    (load_le32(data) != MAGIC_1_18 && load_le32(data) != MAGIC_1_20))
		return (struct go_table){ 0 };

	/* The header's own value is 0 where the loader has to fill it in. */
	uint64_t declared = load_le64(data + HEADER_TEXT);
	struct go_table table = { data,
				  size,
				  declared ? declared : text,
				  load_le64(data + HEADER_COUNT),
				  load_le64(data + HEADER_NAMES),
				  load_le64(data + HEADER_VALUE_TABLES),
				  load_le64(data + HEADER_FUNCTIONS) };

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
	*found = (struct go_function){ (const char *)table->data + name,
				       value_at(table, sizes, within - start_of(table, low)) > 0 };
	return true;
}
