#include "record/unwind/vm/hotspot/layout.h"

#include <stdio.h>

#include "common/pattern.h"
#include "record/unwind/vm/witness.h"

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

uint64_t hotspot_get(struct vm_process *process, uint64_t object, enum hotspot_field field)
{
	const struct hotspot_layout *layout = process->layout;

	return layout->fields[field].size
		       ? number_at(object + layout->fields[field].at, layout->fields[field].size)
		       : 0;
}

uint64_t hotspot_address(struct vm_process *process, uint64_t object, enum hotspot_field field,
			 uint64_t base)
{
	return hotspot_get(process, object, field) +
	       (hotspot_layout(process)->fields[field].size == sizeof(uint64_t) ? 0 : base);
}

struct library {
	const struct exports *exports;
	uint64_t bias;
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

static void read_fields(const struct library *library, struct hotspot_layout *layout)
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
		layout->fields[row].size = size_of(type);
		layout->fields[row].at =
			word_at(entry + (row <= CALL_STUB_RETURN ? address_at : offset_at));
	}
}

static void read_sizes(const struct library *library, struct hotspot_layout *layout)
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
			layout->fields[row].at = word_at(entry + size_at);
			layout->fields[row].size = sizeof(uint64_t);
		}
	}
}

static bool plan_heaps(struct vm_process *process, struct hotspot_plan *plan)
{
	const struct hotspot_layout *layout = process->layout;
	uint64_t list = hotspot_get(process, 0, CODE_HEAPS);
	uint64_t count = hotspot_get(process, list, ARRAY_LENGTH);
	uint64_t heaps = hotspot_get(process, list, ARRAY_DATA);

	for (size_t i = 0; i < MIN(count, HOTSPOT_HEAPS); i++) {
		uint64_t heap = word_at(heaps + i * sizeof(uint64_t));
		uint64_t memory = heap + layout->fields[HEAP_MEMORY].at;
		uint64_t start = hotspot_get(process, memory, SPACE_START);

		plan->heaps[i] = (struct hotspot_heap){
			start, hotspot_get(process, memory, SPACE_END) - start,
			hotspot_get(process, heap + layout->fields[HEAP_SEGMENT_MAP].at,
				    SPACE_START)
		};
		plan->segment_shift = (uint16_t)hotspot_get(process, heap, HEAP_SEGMENT_SHIFT);
	}
	plan->code_start = hotspot_get(process, 0, CODE_START);
	plan->code_size = hotspot_get(process, 0, CODE_END) - plan->code_start;
	return count && plan->code_size <= UINT32_MAX;
}

static void plan_fields(const struct hotspot_layout *layout, struct hotspot_plan *plan)
{
#define AT(field) ((uint16_t)layout->fields[field].at)
	plan->block_size = AT(SIZE_OF_BLOCK);
	plan->blob_name = AT(BLOB_NAME);
	plan->compile_id = AT(NMETHOD_ID);
	plan->const_method = AT(METHOD_CONST);
	plan->constants = AT(METHOD_CONSTANTS);
	plan->name_index = AT(METHOD_NAME);
	plan->pool_size = AT(SIZE_OF_POOL);
	plan->pool_holder = AT(POOL_HOLDER);
	plan->class_name = AT(CLASS_NAME);
	/* Where it shares a field with the count of references, it is the upper half. */
	plan->symbol_hash = (uint16_t)(AT(SYMBOL_HASH) + layout->fields[SYMBOL_HASH].size - 2);
#undef AT
}

bool hotspot_understand(struct vm_process *process, const struct exports *exports, uint64_t bias)
{
	const struct library library = { exports, bias };
	struct hotspot_layout *layout = xcalloc(1, sizeof(*layout));

	free(process->layout);
	process->layout = layout;
	read_fields(&library, layout);
	read_sizes(&library, layout);
	for (size_t row = 0; row < FIRST_OPTIONAL_FIELD; row++)
		if (!layout->fields[row].size)
			return false;
	layout->version = hotspot_get(process, 0, MAJOR_VERSION);
	/* The stub is made once the heaps are. */
	layout->call_stub_return = hotspot_get(process, 0, CALL_STUB_RETURN);
	if (layout->version < FIRST_VERSION || layout->version > LAST_VERSION ||
	    !layout->call_stub_return || !plan_heaps(process, &process->plan.hotspot))
		return false;
	plan_fields(layout, &process->plan.hotspot);
	process->plan.kind = VM_HOTSPOT;
	return true;
}
