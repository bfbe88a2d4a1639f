#include "record/unwind/vm/v8/v8.h"

#include <inttypes.h>

#include "common/hash.h"
#include "common/mem.h"
#include "record/unwind/vm/v8/inlining.h"
#include "record/unwind/vm/v8/witness.h"
#include "record/unwind/wide_text.h"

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
	KNOWN_INLINED,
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

/* What a version does not publish is as it was before, or as it has been since. */
static void understand_code(struct v8_plan *plan, const struct exports *exports, uint64_t bias)
{
	const char *array_type = plan->version < 12    ? "v8dbg_type_FixedArray__"
				 : plan->version == 12 ? "v8dbg_type_TrustedFixedArray__"
						       : "v8dbg_type_ProtectedFixedArray__";

	plan->instructions_type = published(exports, bias, "v8dbg_type_InstructionStream__")
					  ?: published(exports, bias, "v8dbg_type_Code__");
	plan->deoptimization_type = published(exports, bias, array_type);
	plan->code_header = published(exports, bias, CLASS "Code__instruction_start__");
	plan->deoptimization_data = published(exports, bias, CLASS "Code__deoptimization_data__")
					    ?: (plan->version == 10 ? 16 : 8);
	plan->literals_slot =
		published(exports, bias, "v8dbg_DeoptimizationDataLiteralArrayIndex") ?: 2;
	plan->inlinings_slot =
		published(exports, bias, "v8dbg_DeoptimizationDataInliningPositionsIndex") ?: 7;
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
	process->plan.v8.version = version;
	understand_code(&process->plan.v8, exports, bias);
	process->plan.kind = VM_V8;
	return true;
}

/* Of the first COUNT characters of a block. -1 if they cannot be read. */
static int64_t count_line_ends(const struct v8_text *source, uint64_t block, size_t count)
{
	uint64_t words[BLOCK / 4] = { 0 };
	size_t size = count * (size_t)source->width;
	int64_t ends = 0;

	if (size && !target_read(words, size, source->address + block * BLOCK * source->width))
		return -1;
	for (size_t i = 0; i * sizeof(*words) < size; i++)
		ends += (int64_t)v8_line_ends(words[i], source->width);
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

/* False if the function has been moved or freed since the stack was copied. */
static bool describe_now(struct vm_plan *plan, const struct witness *witness,
			 struct description *out)
{
	return v8_describe(plan, out, witness->object) == witness->identity &&
	       v8_is_sound(plan, witness->object, (const struct v8_function *)out->bytes);
}

/* 0 if it is not known. FILE is a hash of the script's name. */
static uint64_t count_line(struct vm_process *process, const struct witness *witness, uint64_t file)
{
	struct vm_plan *plan = &process->plan;
	struct description description;
	const struct v8_function *function = (const struct v8_function *)description.bytes;
	struct v8_text source, after;

	if (!describe_now(plan, witness, &description) ||
	    !v8_locate_source(plan, function, &source) || source.length > LONGEST_SOURCE)
		return 0;

	struct source_lines *lines = lines_of(process, file, source.length);
	uint64_t block = function->start / BLOCK;
	int64_t ends = 0;

	for (; lines->counted < block && ends >= 0; lines->counted++) {
		ends = count_line_ends(&source, lines->counted, BLOCK);
		lines->before[lines->counted + 1] = lines->before[lines->counted] + ends;
	}
	if (ends >= 0)
		ends = count_line_ends(&source, block, function->start % BLOCK);

	uint64_t line = v8_line(plan, function, (uint64_t)(lines->before[block] + ends));

	/* Its script may have been freed meanwhile, and another may lie in the same place. */
	if (ends >= 0 && describe_now(plan, witness, &description) &&
	    v8_locate_source(plan, function, &after) && after.address == source.address)
		return line;
	lines->counted = 0;
	return 0;
}

/* Appends the pieces of the name, or of the file. False if they fail a check. */
static bool add_text(const struct description *description, bool of_file, struct bytes *out)
{
	__u64 offset = sizeof(struct v8_function);
	size_t at = out->size;

	for (const struct part *part; (part = description_next(description, &offset));)
		if (part->tag / V8_FILE == of_file &&
		    !wide_text_append(out, (const uint8_t *)(part + 1), part->size,
				      part->tag % V8_FILE))
			return false;
	while (at < out->size && out->data[at] >= ' ')
		at++;
	return at == out->size;
}

struct js_function {
	uint64_t line;
	char name[]; /* "js::NAME\tFILE" */
};

static struct js_function *learn(struct vm_process *process, const struct witness *witness,
				 const struct description *description)
{
	struct js_function function = { ((const struct v8_function *)description->bytes)->line };
	struct js_function *known = NULL;
	struct bytes text = { 0 };

	bytes_puts(&text, "js::");

	bool has_name = add_text(description, false, &text);
	size_t file = text.size;

	bytes_puts(&text, "\t");
	if (has_name && add_text(description, true, &text)) {
		if (!function.line)
			function.line = count_line(process, witness,
						   XXH3_64bits(text.data + file, text.size - file));
		/* Such a URL holds the script itself. */
		if (strncmp(bytes_text(&text) + file, DATA_URL, strlen(DATA_URL)) == 0)
			text.size = file + strlen(DATA_URL);
		bytes_append(&text, "", 1);
		known = vm_remember(process, KNOWN_FUNCTION, 0, witness->identity, &function,
				    sizeof(function), &text);
	}
	bytes_free(&text);
	return known;
}

static __u64 take_witness(struct vm_plan *plan, struct witness *witness)
{
	struct description description;

	v8_function_witness(plan, witness, &description);
	return 0;
}

/* A line that was missed is tried again for as long as the function is being described. */
static bool name_function(struct vm_walk *walk, const struct witness *witness, struct bytes *names)
{
	struct vm_process *process = walk->process;
	const struct js_function *known = vm_recall(process, KNOWN_FUNCTION, 0, witness->identity);
	struct description description;

	if (!witness->identity)
		return false;
	if (((!known || !known->line) && vm_description(walk->copy, witness, &description)) ||
	    (!known && describe_now(&process->plan, witness, &description)))
		known = learn(process, witness, &description);
	if (known) {
		bytes_printf(names, "%s:%" PRIu64, known->name, known->line);
		bytes_append(names, "", 1);
	}
	return known;
}

struct inlined {
	size_t size;
	char names[];
};

/* NULL if the collector came in between, or the code is no longer the one that SEEN saw. */
static const struct inlined *learn_inlined(struct vm_walk *walk, const struct witness *seen,
					   uint64_t outer)
{
	struct vm_plan *plan = &walk->process->plan;
	uint64_t shared[V8_DEEPEST_INLINING];
	size_t count = v8_inlined_at(plan, seen->key, outer, shared), named = 0;
	struct witness now = { .key = seen->key };
	const struct inlined *inlined = NULL;
	struct description description;
	struct bytes names = { 0 };

	for (; named < count; named++) {
		struct witness function = { .object = shared[named], .kind = WITNESS_FUNCTION };

		function.identity = v8_describe(plan, &description, function.object);
		if (!name_function(walk, &function, &names))
			break;
	}
	v8_code_witness(plan, &now);
	if (named == count && now.identity == seen->identity)
		inlined = vm_remember(walk->process, KNOWN_INLINED, seen->key, seen->identity,
				      &names.size, sizeof(names.size), &names);
	bytes_free(&names);
	return inlined;
}

static void name_inlined(struct vm_walk *walk, uint64_t pc, uint64_t outer)
{
	struct witness seen =
		vm_witness(walk->process, walk->copy, WITNESS_CODE, pc, v8_code_witness);
	const struct inlined *inlined = vm_recall(walk->process, KNOWN_INLINED, pc, seen.identity);

	if (seen.identity && (inlined || (inlined = learn_inlined(walk, &seen, outer))))
		bytes_append(&walk->names, inlined->names, inlined->size);
}

static void name_frame(struct vm_walk *walk, uint64_t pc, uint64_t function)
{
	struct witness witness =
		vm_witness(walk->process, walk->copy, WITNESS_FUNCTION, function, take_witness);

	if (witness.identity && walk->is_generated)
		name_inlined(walk, pc, witness.object);
	name_function(walk, &witness, &walk->names);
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
	    v8_is_object(context))
		name_frame(walk, registers->at[REGISTER_PC], function);
	return step_by_frame_pointer(walk->copy, registers);
}

const struct vm v8_vm = { "node libnode.so", "_ZN2v82V810GetVersionEv", "v8dbg_ " VERSION,
			  understand, step };
