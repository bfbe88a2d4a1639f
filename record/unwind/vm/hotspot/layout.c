#include "record/unwind/vm/hotspot/layout.h"

#include <stdio.h>

#include "common/pattern.h"
#include "record/unwind/vm/hotspot/witness.h"

enum {
	FIRST_VERSION = 11,
	LAST_VERSION = 25,
	MOST_ENTRIES = 4096,
	LONGEST_NAME = 96,
};

/* Each is one of these words. A type's size is under the name of the type. */
static const char *const names[HOTSPOT_FIELDS] = {
	[MAJOR_VERSION] = "Abstract_VM_Version._vm_major_version;",
	[CODE_HEAPS] = "CodeCache._heaps;",
	[CODE_START] = "CodeCache._low_bound;",
	[CODE_END] = "CodeCache._high_bound;",
	[CALL_STUB_RETURN] = "StubRoutines._call_stub_return_address;",
	[ARRAY_LENGTH] = "GrowableArrayBase._len; GenericGrowableArray._len;",
	[ARRAY_DATA] = "GrowableArray<int>._data;",
	[HEAP_MEMORY] = "CodeHeap._memory;",
	[HEAP_SEGMENT_MAP] = "CodeHeap._segmap;",
	[HEAP_SEGMENT_SHIFT] = "CodeHeap._log2_segment_size;",
	[SPACE_START] = "VirtualSpace._low_boundary;",
	[SPACE_END] = "VirtualSpace._high_boundary;",
	[BLOCK_IS_USED] = "HeapBlock::Header._used;",
	[BLOB_NAME] = "CodeBlob._name;",
	[BLOB_CODE] = "CodeBlob._code_begin; CodeBlob._code_offset;",
	[BLOB_DATA] = "CodeBlob._data_offset;",
	[BLOB_FRAME_COMPLETE] = "CodeBlob._frame_complete_offset;",
	[BLOB_FRAME_SIZE] = "CodeBlob._frame_size;",
	[NMETHOD_ID] = "nmethod._compile_id;",
	[NMETHOD_METHOD] = "CompiledMethod._method; nmethod._method;",
	[NMETHOD_DEOPT] = "CompiledMethod._deopt_handler_begin; nmethod._deopt_handler_offset;",
	[NMETHOD_HANDLE_DEOPT] =
		"CompiledMethod._deopt_mh_handler_begin; nmethod._deopt_mh_handler_offset;",
	[NMETHOD_ORIGINAL_PC] = "nmethod._orig_pc_offset;",
	[NMETHOD_PCS] = "nmethod._scopes_pcs_offset;",
	[NMETHOD_SCOPES] = "CompiledMethod._scopes_data_begin; nmethod._scopes_data_offset;",
	[PC_OFFSET] = "PcDesc._pc_offset;",
	[PC_SCOPE] = "PcDesc._scope_decode_offset;",
	[METHOD_CONST] = "Method._constMethod;",
	[METHOD_CONSTANTS] = "ConstMethod._constants;",
	[METHOD_SIZE] = "ConstMethod._constMethod_size;",
	[METHOD_FLAGS] = "ConstMethod._flags; ConstMethod._flags._flags;",
	[METHOD_CODE_SIZE] = "ConstMethod._code_size;",
	[METHOD_NAME] = "ConstMethod._name_index;",
	[POOL_HOLDER] = "ConstantPool._pool_holder;",
	[CLASS_NAME] = "Klass._name;",
	[SYMBOL_HASH] = "Symbol._identity_hash; Symbol._hash_and_refcount;",
	[SYMBOL_LENGTH] = "Symbol._length;",
	[SYMBOL_BODY] = "Symbol._body[0];",
	[SIZE_OF_BLOCK] = "HeapBlock;",
	[SIZE_OF_PC] = "PcDesc;",
	[SIZE_OF_METHOD] = "ConstMethod;",
	[SIZE_OF_POOL] = "ConstantPool;",
	[POOL_FILE] = "ConstantPool._source_file_name_index;",
	[CLASS_FILE] = "InstanceKlass._source_file_name_index;",
	[NMETHOD_DEPENDENCIES] = "nmethod._dependencies_offset;",
	[NMETHOD_METADATA] = "nmethod._metadata_offset;",
	[NMETHOD_IMMUTABLE] = "nmethod._immutable_data;",
	[BLOB_MUTABLE] = "CodeBlob._mutable_data;",
	[BLOB_RELOCATION_SIZE] = "CodeBlob._relocation_size;",
};

struct library {
	const struct exports *exports;
	uint64_t bias;
	uint64_t variables[HOTSPOT_VARIABLES]; /* their values */
};

static uint64_t published(const struct library *library, const char *name)
{
	uint64_t address = exports_find(library->exports, name);

	return address ? word_at(library->bias + address) : 0;
}

/* False if the pointer at ADDRESS leads to no string. */
static bool read_name(char *name, uint64_t address)
{
	bool is_read = vm_read_string(name, LONGEST_NAME, word_at(address));

	if (!is_read)
		*name = '\0';
	return is_read;
}

/* HOTSPOT_FIELDS if it is not wanted. FIELD is empty for a type. */
static size_t row_of(const char *type, const char *field)
{
	char name[2 * LONGEST_NAME + 2];
	size_t row = 0;

	snprintf(name, sizeof(name), "%s%s%s;", type, *field ? "." : "", field);
	while (row < HOTSPOT_FIELDS && !text_starts_with_any(name, names[row]))
		row++;
	return row;
}

static uint8_t size_of(const char *type)
{
	if (strchr(type, '*') || strcmp(type, "address") == 0)
		return sizeof(uint64_t);
	if (strcmp(type, "bool") == 0)
		return 1;
	return strstr(type, "short") || text_starts_with_any(type, "u2 int16_t uint16_t")
		       ? sizeof(uint16_t)
		       : sizeof(uint32_t);
}

static void read_fields(struct library *library, struct hotspot_plan *plan)
{
	uint64_t entry = published(library, "gHotSpotVMStructs");
	uint64_t stride = published(library, "gHotSpotVMStructEntryArrayStride");
	uint64_t owner_at = published(library, "gHotSpotVMStructEntryTypeNameOffset");
	uint64_t field_at = published(library, "gHotSpotVMStructEntryFieldNameOffset");
	uint64_t type_at = published(library, "gHotSpotVMStructEntryTypeStringOffset");
	uint64_t offset_at = published(library, "gHotSpotVMStructEntryOffsetOffset");
	uint64_t address_at = published(library, "gHotSpotVMStructEntryAddressOffset");
	char owner[LONGEST_NAME], field[LONGEST_NAME], type[LONGEST_NAME];

	for (int i = 0; i < MOST_ENTRIES && stride && read_name(owner, entry + owner_at);
	     i++, entry += stride) {
		size_t row =
			read_name(field, entry + field_at) ? row_of(owner, field) : HOTSPOT_FIELDS;

		if (row == HOTSPOT_FIELDS)
			continue;
		read_name(type, entry + type_at);
		plan->fields[row].size = size_of(type);
		if (row < HOTSPOT_VARIABLES)
			library->variables[row] =
				number_at(word_at(entry + address_at), size_of(type));
		else
			plan->fields[row].at = (uint16_t)word_at(entry + offset_at);
	}
}

static void read_sizes(const struct library *library, struct hotspot_plan *plan)
{
	uint64_t entry = published(library, "gHotSpotVMTypes");
	uint64_t stride = published(library, "gHotSpotVMTypeEntryArrayStride");
	uint64_t name_at = published(library, "gHotSpotVMTypeEntryTypeNameOffset");
	uint64_t size_at = published(library, "gHotSpotVMTypeEntrySizeOffset");
	char type[LONGEST_NAME];

	for (int i = 0; i < MOST_ENTRIES && stride && read_name(type, entry + name_at);
	     i++, entry += stride) {
		size_t row = row_of(type, "");

		if (row < HOTSPOT_FIELDS) {
			plan->fields[row].at = (uint16_t)word_at(entry + size_at);
			plan->fields[row].size = sizeof(uint64_t);
		}
	}
}

static bool plan_heaps(struct vm_plan *plan, const uint64_t *variables)
{
	struct hotspot_plan *out = &plan->hotspot;
	uint64_t count = hotspot_get(plan, variables[CODE_HEAPS], ARRAY_LENGTH);
	uint64_t heaps = hotspot_get(plan, variables[CODE_HEAPS], ARRAY_DATA);

	for (size_t i = 0; i < MIN(count, HOTSPOT_HEAPS); i++) {
		uint64_t heap = word_at(heaps + i * sizeof(uint64_t));
		uint64_t memory = heap + hotspot_at(plan, HEAP_MEMORY);
		uint64_t start = hotspot_get(plan, memory, SPACE_START);

		out->heaps[i] = (struct hotspot_heap){
			start, hotspot_get(plan, memory, SPACE_END) - start,
			hotspot_get(plan, heap + hotspot_at(plan, HEAP_SEGMENT_MAP), SPACE_START)
		};
		out->segment_shift = (uint16_t)hotspot_get(plan, heap, HEAP_SEGMENT_SHIFT);
	}
	out->code_start = variables[CODE_START];
	out->code_size = variables[CODE_END] - out->code_start;
	return count && out->code_size <= UINT32_MAX;
}

bool hotspot_understand(struct vm_process *process, const struct exports *exports, uint64_t bias)
{
	struct library library = { exports, .bias = bias };
	const uint64_t *variables = library.variables;
	struct vm_plan *plan = &process->plan;

	read_fields(&library, &plan->hotspot);
	read_sizes(&library, &plan->hotspot);
	for (size_t row = 0; row < FIRST_OPTIONAL_FIELD; row++)
		if (!plan->hotspot.fields[row].size)
			return false;
	/* The stub is made once the heaps are. */
	if (variables[MAJOR_VERSION] < FIRST_VERSION || variables[MAJOR_VERSION] > LAST_VERSION ||
	    !variables[CALL_STUB_RETURN] || !plan_heaps(plan, variables))
		return false;

	struct hotspot_layout *layout = process->layout = xmalloc(sizeof(*layout));

	*layout = (struct hotspot_layout){ .call_stub_return = variables[CALL_STUB_RETURN] };
	plan->hotspot.version = (uint16_t)variables[MAJOR_VERSION];
	plan->kind = VM_HOTSPOT;
	return true;
}
