/* Where HotSpot keeps things, from the tables that it publishes for debuggers. */
#pragma once

#include "record/unwind/vm/exports.h"
#include "record/unwind/vm/process.h"

enum hotspot_field {
	/* Variables. */
	MAJOR_VERSION,
	CODE_HEAPS,
	CODE_START,
	CODE_END,
	CALL_STUB_RETURN,

	ARRAY_LENGTH,
	ARRAY_DATA,
	HEAP_MEMORY,
	HEAP_SEGMENT_MAP,
	HEAP_SEGMENT_SHIFT,
	SPACE_START,
	SPACE_END,
	BLOCK_IS_USED,
	BLOB_NAME,
	BLOB_CODE,
	BLOB_DATA,
	BLOB_FRAME_COMPLETE,
	BLOB_FRAME_SIZE,
	NMETHOD_ID,
	NMETHOD_METHOD,
	NMETHOD_DEOPT,
	NMETHOD_HANDLE_DEOPT,
	NMETHOD_ORIGINAL_PC,
	NMETHOD_PCS,
	NMETHOD_SCOPES,
	PC_OFFSET,
	PC_SCOPE,
	METHOD_CONST,
	METHOD_CONSTANTS,
	METHOD_SIZE,
	METHOD_FLAGS,
	METHOD_CODE_SIZE,
	METHOD_NAME,
	POOL_HOLDER,
	CLASS_NAME,
	SYMBOL_HASH,
	SYMBOL_LENGTH,
	SYMBOL_BODY,

	/* The sizes of types. */
	SIZE_OF_BLOCK,
	SIZE_OF_PC,
	SIZE_OF_METHOD,
	SIZE_OF_POOL,

	/* Only some versions have these. */
	FIRST_OPTIONAL_FIELD,
	POOL_FILE = FIRST_OPTIONAL_FIELD,
	CLASS_FILE,
	NMETHOD_DEPENDENCIES,
	NMETHOD_METADATA,
	NMETHOD_IMMUTABLE,
	BLOB_MUTABLE,
	BLOB_RELOCATION_SIZE,
	HOTSPOT_FIELDS,
};

struct hotspot_layout {
	struct {
		uint64_t at;  /* an offset, an address or a size */
		uint8_t size; /* 0 if it is absent */
	} fields[HOTSPOT_FIELDS];
	uint64_t version, call_stub_return;
	struct witness interpreter;
};

bool hotspot_understand(struct vm_process *process, const struct exports *exports, uint64_t bias);

static inline const struct hotspot_layout *hotspot_layout(const struct vm_process *process)
{
	return process->layout;
}

/* A field of OBJECT, which is 0 for a variable. 0 if it is absent or cannot be read. */
uint64_t hotspot_get(struct vm_process *process, uint64_t object, enum hotspot_field field);
/* The same for one that is an address in some versions, and an offset from BASE in others. */
uint64_t hotspot_address(struct vm_process *process, uint64_t object, enum hotspot_field field,
			 uint64_t base);
