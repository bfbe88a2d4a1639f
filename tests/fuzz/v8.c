/* The bytes are the registers of a thread of Node, and its memory. */
#include "record/unwind/vm/v8/v8.h"
#include "tests/support/vm_memory.h"

static const char *const names[] = {
	"_ZN2v88internal7Version6major_E",
	"v8dbg_SmiShiftSize",
	"v8dbg_type_JSFunction__JS_FUNCTION_TYPE",
	"v8dbg_type_SharedFunctionInfo__",
	"v8dbg_type_ScopeInfo__",
	"v8dbg_type_Script__",
	"v8dbg_class_Map__instance_type__",
	"v8dbg_class_JSFunction__shared__",
	"v8dbg_class_SharedFunctionInfo__name_or_scope_info__",
	"v8dbg_class_SharedFunctionInfo__script_",
	"v8dbg_class_Script__name__",
	"v8dbg_class_Script__source__",
	"v8dbg_class_String__length__",
	"v8dbg_class_SeqOneByteString__chars__",
	"v8dbg_class_ConsString__first__",
	"v8dbg_class_ConsString__second__",
	"v8dbg_class_ThinString__actual__",
	"v8dbg_class_SlicedString__offset__",
	"v8dbg_class_ExternalString__resource__",
	"v8dbg_scopeinfo_idx_ncontextlocals",
	"v8dbg_scopeinfo_idx_first_vars",
	"v8dbg_type_InstructionStream__",
	"v8dbg_type_FixedArray__",
	"v8dbg_class_Code__deoptimization_data__",
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return fuzz_vm(&v8_vm, names, ARRAY_SIZE(names), data, size);
}
