#include "record/unwind/vm/v8/v8.h"

#include <inttypes.h>

#include "common/mem.h"
#include "record/unwind/vm/v8/witness.h"

#define VERSION "_ZN2v88internal7Version6major_E"
#define DATA_URL "\tdata:"
#define CLASS "v8dbg_class_"
#define FIELD(name) offsetof(struct v8_plan, name)

enum {
	FIRST_VERSION = 10,
	LAST_VERSION = 14,
	LONGEST_SOURCE = 64 << 20,
	BLOCK = 8192, /* characters */
};

enum {
	KNOWN_FUNCTION,
	KNOWN_LINES,
};

/* The names of fields end in their types, which differ among versions. */
static const struct {
	size_t field;
	const char *names;
} constants[] = {
	{ FIELD(function_type), "v8dbg_type_JSFunction__JS_FUNCTION_TYPE" },
	{ FIELD(shared_type), "v8dbg_type_SharedFunctionInfo__" },
	{ FIELD(scope_type), "v8dbg_type_ScopeInfo__" },
	{ FIELD(script_type), "v8dbg_type_Script__" },
	{ FIELD(instance_type), CLASS "Map__instance_type__" },
	{ FIELD(shared), CLASS "JSFunction__shared__" },
	{ FIELD(scope), CLASS "SharedFunctionInfo__name_or_scope_info__" },
	{ FIELD(script), CLASS "SharedFunctionInfo__script_" },
	{ FIELD(script_name), CLASS "Script__name__" },
	{ FIELD(script_source), CLASS "Script__source__" },
	{ FIELD(length), CLASS "String__length__" },
	{ FIELD(characters), CLASS "SeqOneByteString__chars__" },
	{ FIELD(first), CLASS "ConsString__first__" },
	{ FIELD(second), CLASS "ConsString__second__" },
	{ FIELD(actual), CLASS "ThinString__actual__" },
	{ FIELD(slice_offset), CLASS "SlicedString__offset__" },
	{ FIELD(resource), CLASS "ExternalString__resource__" },
	{ FIELD(local_count_slot), "v8dbg_scopeinfo_idx_ncontextlocals" },
	{ FIELD(first_local_slot), "v8dbg_scopeinfo_idx_first_vars" },
};

static uint16_t published(const struct exports *exports, uint64_t bias, const char *names)
{
	uint64_t address = exports_find(exports, names);

	return address ? (uint16_t)number_at(bias + address, sizeof(int32_t)) : 0;
}

/* A build with compressed pointers has another size of a tagged value. */
static bool understand(struct vm_process *process, const struct exports *exports, uint64_t bias)
{
	uint16_t version = published(exports, bias, VERSION);

	if (version < FIRST_VERSION || version > LAST_VERSION ||
	    published(exports, bias, "v8dbg_SmiShiftSize") != 31)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(constants); i++) {
		uint16_t value = published(exports, bias, constants[i].names);

		if (!value)
			return false;
		memcpy((char *)&process->plan.v8 + constants[i].field, &value, sizeof(value));
	}
	process->plan.kind = VM_V8;
	return true;
}

/* Of the first COUNT characters of a block. -1 if they cannot be read. */
static int64_t count_line_ends(const struct v8_text *source, uint64_t block, size_t count)
{
	uint8_t bytes[2 * BLOCK];
	int64_t ends = 0;

	if (count && !target_read(bytes, count * (size_t)source->width,
				  source->address + block * BLOCK * source->width))
		return -1;
	for (size_t i = 0; i < count; i++) {
		unsigned point = source->width == 1
					 ? bytes[i]
					 : bytes[2 * i] | (unsigned)bytes[2 * i + 1] << 8;

		ends += point == '\n' || point == 0x2028 || point == 0x2029;
	}
	return ends;
}

/* How many lines end before each block of a source, so that a large one is read once. */
struct source_lines {
	uint64_t counted;
	int64_t before[];
};

static struct source_lines *lines_of(struct vm_process *process, uint64_t identity, uint64_t length)
{
	struct source_lines *lines = vm_recall(process, KNOWN_LINES, length, identity);
	size_t size = sizeof(*lines) + (size_t)(length / BLOCK + 1) * sizeof(*lines->before);
	struct bytes zeros = { 0 };

	if (!lines) {
		memset(bytes_extend(&zeros, size), 0, size);
		lines = vm_remember(process, KNOWN_LINES, length, identity, NULL, 0, &zeros);
	}
	bytes_free(&zeros);
	return lines;
}

static bool locate_source(struct vm_plan *plan, uint64_t script, struct v8_text *source)
{
	uint64_t string = v8_field(script, plan->v8.script_source);

	return v8_locate(plan, string, v8_type(plan, string), source) &&
	       source->length <= LONGEST_SOURCE;
}

/* Its script may have been freed meanwhile, and another may lie in the same place. */
static bool still_holds(struct vm_process *process, const struct witness *witness,
			const struct v8_text *source)
{
	size_t kept = process->text.size;
	struct v8_function function;
	struct v8_text now;
	bool holds = v8_identity(&process->plan, witness->object, &function) == witness->identity &&
		     locate_source(&process->plan, function.script, &now) &&
		     now.address == source->address;

	process->text.size = kept;
	return holds;
}

/* 0 if it is not known. A script's first line follows its name. */
static int64_t first_line(struct vm_process *process, const struct witness *witness,
			  const struct v8_function *function)
{
	struct vm_plan *plan = &process->plan;
	struct v8_text source;

	if (!locate_source(plan, function->script, &source) || function->start > source.length)
		return 0;

	struct source_lines *lines = lines_of(process, function->source_identity, source.length);
	uint64_t block = function->start / BLOCK;
	int64_t ends = 0;

	for (; lines->counted < block && ends >= 0; lines->counted++) {
		ends = count_line_ends(&source, lines->counted, BLOCK);
		lines->before[lines->counted + 1] = lines->before[lines->counted] + ends;
	}
	if (ends >= 0)
		ends = count_line_ends(&source, block, function->start % BLOCK);

	uint64_t offset = v8_field(function->script, plan->v8.script_name + sizeof(uint64_t));

	if (ends < 0 || !still_holds(process, witness, &source)) {
		lines->counted = 0;
		return 0;
	}
	return MAX(1 + (int32_t)(offset >> 32) + lines->before[block] + ends, 0);
}

/* "js::NAME\tFILE:LINE", or NULL. */
static const char *name_of(struct vm_process *process, const struct witness *witness)
{
	const char *known = vm_recall(process, KNOWN_FUNCTION, 0, witness->identity);
	struct v8_function function;

	if (known || !witness->identity)
		return known;
	process->has_bad_text = false;
	process->text.size = 0;
	bytes_puts(&process->text, "js::");
	if (v8_identity(&process->plan, witness->object, &function) != witness->identity ||
	    process->has_bad_text ||
	    v8_type(&process->plan, witness->object) != process->plan.v8.shared_type ||
	    v8_type(&process->plan, function.scope) != process->plan.v8.scope_type)
		return NULL;

	/* Such a URL holds the script itself. */
	const char *url = strstr(bytes_text(&process->text), DATA_URL);

	if (url)
		process->text.size = (size_t)(url - (char *)process->text.data) + strlen(DATA_URL);
	bytes_printf(&process->text, ":%" PRId64, first_line(process, witness, &function));
	bytes_append(&process->text, "", 1);
	return vm_remember(process, KNOWN_FUNCTION, 0, witness->identity, NULL, 0, &process->text);
}

/* All code keeps frame pointers. Code without a frame counts as part of its caller. */
static enum step_result step(struct vm_walk *walk, struct registers *registers)
{
	uint64_t fp = registers->at[REGISTER_FP], sp = registers->at[REGISTER_SP];
	uint64_t function_at = fp + (uint64_t)V8_FUNCTION_SLOT * sizeof(uint64_t), function,
		 context;

	if (fp < sp)
		return STEP_FAILED;
	if (function_at >= sp && stack_word(walk->copy, function_at, &function) &&
	    stack_word(walk->copy, fp + (uint64_t)V8_CONTEXT_SLOT * sizeof(uint64_t), &context) &&
	    v8_is_object(context)) {
		walk->process->text.size = 0;

		struct witness witness =
			vm_witness(walk->process, walk->copy, function, v8_function_witness);
		const char *name = name_of(walk->process, &witness);

		if (name)
			bytes_append(&walk->names, name, strlen(name) + 1);
	}
	return step_by_frame_pointer(walk->copy, registers);
}

const struct vm v8_vm = { "node libnode.so", "_ZN2v82V810GetVersionEv", "v8dbg_ " VERSION,
			  understand, step };
