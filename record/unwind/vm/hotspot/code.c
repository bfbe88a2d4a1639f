#include "record/unwind/vm/hotspot/code.h"

#include "common/pattern.h"
#include "record/unwind/vm/hotspot/layout.h"
#include "record/unwind/vm/hotspot/witness.h"
#include "record/unwind/x86.h"

enum {
	KNOWN_BLOB,
	KNOWN_RETURN,
	KNOWN_INTERRUPTION,
	KNOWN_METHOD,
};

enum {
	LONGEST_BLOB_NAME = 96,
	LARGEST_FRAME_WORDS = 1 << 16,
	DEEPEST_INLINING = 64,
	/* Within its body, a method moves the stack pointer only for a short way. */
	BODY_INSTRUCTIONS = 256,
	WINDOW = 512,
};

static bool holds(struct vm_process *process, const struct witness *witness, witness_taker *take)
{
	struct witness now = { .key = witness->key };

	take(&process->plan, &now);
	return now.identity == witness->identity &&
	       (!witness->object || now.object == witness->object);
}

/* A blob that was freed keeps its bytes, and one whose class was unloaded only loses its method. */
static bool blob_holds(struct vm_process *process, const struct witness *witness,
		       const struct code_blob *blob)
{
	return hotspot_get(process, blob->address - process->plan.hotspot.block_size,
			   BLOCK_IS_USED) &&
	       (!blob->method ||
		blob->method == hotspot_get(process, blob->address, NMETHOD_METHOD)) &&
	       holds(process, witness, hotspot_code_witness);
}

const struct java_method *hotspot_method(struct vm_process *process, const struct witness *witness)
{
	uint64_t identity = witness->identity ^ witness->object;
	const struct java_method *known = vm_recall(process, KNOWN_METHOD, witness->key, identity);
	struct bytes method = { 0 };

	if (!known && witness->identity && java_method_read(process, witness->key, &method) &&
	    holds(process, witness, hotspot_method_witness))
		known = vm_remember(process, KNOWN_METHOD, witness->key, identity, NULL, 0,
				    &method);
	bytes_free(&method);
	return known;
}

static bool add_method(struct vm_process *process, uint64_t address, uint64_t position,
		       struct bytes *names)
{
	struct bytes room = { 0 };
	const struct java_method *method = java_method_read(process, address, &room);
	bool is_read = method;

	if (is_read)
		java_method_name(process, method, position, names);
	bytes_free(&room);
	return is_read;
}

static bool classify(struct vm_process *process, struct code_blob *blob, struct bytes *name)
{
	static const char *const names[] = {
		[BLOB_DISPATCH] = "vtable",
		[BLOB_SAFEPOINT] = "SafepointBlob",
		[BLOB_DEOPTIMIZER] = "DeoptimizationBlob UncommonTrapBlob",
		[BLOB_INTERPRETER] = "Interpreter",
		[BLOB_COMPILED] = "nmethod",
	};
	char text[LONGEST_BLOB_NAME];

	if (!vm_read_string(text, sizeof(text), hotspot_get(process, blob->address, BLOB_NAME)))
		return false;
	for (unsigned kind = BLOB_DISPATCH; kind < ARRAY_SIZE(names); kind++)
		blob->kind = text_starts_with_any(text, names[kind]) ? kind : blob->kind;
	blob->kind = strcmp(text, "native nmethod") == 0 ? BLOB_WRAPPER : blob->kind;
	if (blob->kind >= BLOB_COMPILED) {
		blob->method = hotspot_get(process, blob->address, NMETHOD_METHOD);
		return add_method(process, blob->method, UINT64_MAX, name);
	}
	bytes_printf(name, "Stub:%s", text);
	bytes_append(name, "", 1);
	return true;
}

static void measure(struct vm_process *process, struct code_blob *blob)
{
	uint64_t at = blob->address, words = hotspot_get(process, at, BLOB_FRAME_SIZE);
	int16_t complete = (int16_t)hotspot_get(process, at, BLOB_FRAME_COMPLETE);

	blob->code = hotspot_address(process, at, BLOB_CODE, at);
	blob->code_end = hotspot_address(process, at, BLOB_DATA, at);
	blob->frame_complete = complete < 0 ? blob->code_end : blob->code + (uint64_t)complete;
	blob->frame_size = words < LARGEST_FRAME_WORDS ? words * sizeof(uint64_t) : 0;
	if (blob->kind != BLOB_COMPILED)
		return;
	blob->deopt_handlers[0] = hotspot_address(process, at, NMETHOD_DEOPT, at);
	blob->deopt_handlers[1] = hotspot_address(process, at, NMETHOD_HANDLE_DEOPT, at);
	blob->original_pc = hotspot_get(process, at, NMETHOD_ORIGINAL_PC);
}

const struct code_blob *hotspot_blob(struct vm_process *process, const struct witness *witness)
{
	const struct code_blob *known =
		vm_recall(process, KNOWN_BLOB, witness->object, witness->identity);
	struct code_blob blob = { .address = witness->object };
	struct bytes name = { 0 };

	if (!known && witness->identity && classify(process, &blob, &name)) {
		measure(process, &blob);
		if (blob_holds(process, witness, &blob))
			known = vm_remember(process, KNOWN_BLOB, witness->object, witness->identity,
					    &blob, sizeof(blob), &name);
	}
	bytes_free(&name);
	return known;
}

/* A compiled method's safepoints in the order of their addresses, their scopes, and its methods. */
struct debug_tables {
	uint64_t pcs, pcs_end, scopes, methods;
};

/* 23 moved the first two out of the blob, and 25 the last. */
static struct debug_tables tables_of(struct vm_process *process, const struct code_blob *blob)
{
	uint64_t at = blob->address, immutable = hotspot_get(process, at, NMETHOD_IMMUTABLE);
	uint64_t moved = hotspot_get(process, at, BLOB_MUTABLE), base = immutable ? immutable : at;
	struct debug_tables tables = { hotspot_address(process, at, NMETHOD_PCS, base),
				       .scopes =
					       hotspot_address(process, at, NMETHOD_SCOPES, base) };

	tables.pcs_end =
		immutable ? tables.scopes : hotspot_address(process, at, NMETHOD_DEPENDENCIES, at);
	tables.methods = moved ? hotspot_address(process, at, BLOB_RELOCATION_SIZE, moved)
			       : hotspot_address(process, at, NMETHOD_METADATA,
						 immutable ? blob->code_end : at);
	return tables;
}

/* The offset of the innermost scope at exactly that offset in the code; or 0. */
static uint32_t scope_at(struct vm_process *process, const struct debug_tables *tables,
			 int32_t wanted)
{
	uint64_t size = MAX(hotspot_layout(process)->fields[SIZE_OF_PC].at, 1);

	for (uint64_t low = 0, high = (uint32_t)(tables->pcs_end - tables->pcs) / size;
	     low < high;) {
		uint64_t middle = (low + high) / 2, entry = tables->pcs + middle * size;
		int32_t offset = (int32_t)hotspot_get(process, entry, PC_OFFSET);

		if (offset == wanted)
			return (uint32_t)hotspot_get(process, entry, PC_SCOPE);
		if (offset < wanted)
			low = middle + 1;
		else
			high = middle;
	}
	return 0;
}

/* A scope begins with its caller's offset, and then its method and its position, each plus 1. */
static bool add_scopes(struct vm_process *process, const struct code_blob *blob, uint64_t pc,
		       struct bytes *names)
{
	struct debug_tables tables = tables_of(process, blob);
	uint32_t scope = scope_at(process, &tables, (int32_t)(pc - blob->code));
	uint64_t method = 0;
	uint8_t bytes[15];

	for (int depth = 0; scope && depth < DEEPEST_INLINING; depth++) {
		struct number_stream stream = { bytes, .end = bytes + sizeof(bytes) };

		if (!target_read(bytes, sizeof(bytes), tables.scopes + scope))
			return false;
		scope = hotspot_take_number(process, &stream);

		uint64_t index = hotspot_take_number(process, &stream);
		uint64_t position = hotspot_take_number(process, &stream);

		method = word_at(tables.methods + (index - 1) * sizeof(uint64_t));
		if (stream.has_failed || !index ||
		    !add_method(process, method, position ? position - 1 : 0, names))
			return false;
	}
	return !scope && method == blob->method;
}

struct blob_reader {
	struct code_reader reader;
	const struct code_blob *blob;
	size_t instructions; /* that may still be read */
	uint64_t start, size;
	uint8_t bytes[WINDOW + 2 * X86_LONGEST];
};

static const uint8_t *read_code(struct code_reader *reader, uint64_t address)
{
	struct blob_reader *self = (struct blob_reader *)reader;

	if (address < self->blob->code || address >= self->blob->code_end || !self->instructions)
		return NULL;
	self->instructions--;
	if (address - self->start >= self->size) {
		size_t size = (size_t)MIN(self->blob->code_end - address, sizeof(self->bytes));

		memset(self->bytes, 0, sizeof(self->bytes));
		self->start = address;
		self->size = target_read(self->bytes, size, address) ? MIN(size, WINDOW) : 0;
	}
	return self->size ? self->bytes + (address - self->start) : NULL;
}

static struct epilogue find_epilogue(const struct code_blob *blob, uint64_t pc)
{
	bool is_in_body = blob->kind == BLOB_COMPILED && pc >= blob->frame_complete;
	struct blob_reader reader = { { read_code, false },
				      blob,
				      .instructions = is_in_body ? BODY_INSTRUCTIONS : SIZE_MAX };

	return epilogue_find(&reader.reader, pc, false);
}

const struct code_place *hotspot_place(struct vm_process *process, const struct witness *witness,
				       const struct code_blob *blob, uint64_t pc, bool is_return)
{
	unsigned kind = is_return ? KNOWN_RETURN : KNOWN_INTERRUPTION;
	const struct code_place *known = vm_recall(process, kind, pc, witness->identity);
	struct code_place place = { 0 };
	struct bytes names = { 0 };

	if (known || pc < blob->code || pc >= blob->code_end)
		return known;
	if (blob->kind != BLOB_COMPILED || !add_scopes(process, blob, pc, &names))
		names.size = 0;
	place.names_size = names.size;
	if (!is_return || !names.size)
		place.epilogue = find_epilogue(blob, pc);
	if (blob_holds(process, witness, blob))
		known = vm_remember(process, kind, pc, witness->identity, &place, sizeof(place),
				    &names);
	bytes_free(&names);
	return known;
}
