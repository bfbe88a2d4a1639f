#include "record/unwind/vm/hotspot/code.h"

#include "common/pattern.h"
#include "record/unwind/x86.h"

enum {
	KNOWN_BLOB,
	KNOWN_RETURN,
	KNOWN_INTERRUPTION,
	KNOWN_METHOD,
};

enum {
	LONGEST_BLOB_NAME = 96,
	/* Within its body, a method moves the stack pointer only for a short way. */
	BODY_INSTRUCTIONS = 256,
	CODE_AT_ONCE = 512,
};

static bool holds(struct vm_process *process, const struct witness *witness, witness_taker *take)
{
	struct witness now = { .key = witness->key };

	take(&process->plan, &now);
	return now.identity == witness->identity &&
	       (!witness->object || now.object == witness->object);
}

/* A blob whose class was unloaded only loses its method. */
static bool blob_holds(struct vm_process *process, const struct witness *witness,
		       const struct code_blob *blob)
{
	return hotspot_is_used(&process->plan, blob->address) &&
	       (blob->kind < BLOB_COMPILED ||
		blob->method == hotspot_get(&process->plan, blob->address, NMETHOD_METHOD)) &&
	       holds(process, witness, hotspot_code_witness);
}

static const struct java_method *method_of(const struct vm_walk *walk,
					   const struct witness *witness)
{
	struct vm_process *process = walk->process;
	uint64_t identity = witness->identity ^ witness->object;
	const struct java_method *known = vm_recall(process, KNOWN_METHOD, witness->key, identity);
	struct description description;
	struct java_method method;
	struct bytes rest = { 0 };

	if (known || !witness->identity)
		return known;
	if (!vm_description(walk->copy, witness, &description) &&
	    !(hotspot_describe_method(&process->plan, &description, witness->key) &&
	      holds(process, witness, hotspot_method_witness)))
		return NULL;
	if (java_method_parse(&description, &method, &rest))
		known = vm_remember(process, KNOWN_METHOD, witness->key, identity, &method,
				    sizeof(method), &rest);
	bytes_free(&rest);
	return known;
}

const struct java_method *hotspot_method(const struct vm_walk *walk, uint64_t address)
{
	struct witness witness = vm_witness(walk->process, walk->copy, WITNESS_FUNCTION, address,
					    hotspot_method_witness);

	return method_of(walk, &witness);
}

/* What is being learnt of an address in a blob. */
struct code_reading {
	const struct vm_walk *walk;
	struct description description;
	bool is_late; /* some of it was read after the stack was copied, so the blob has to hold */
	struct bytes names;
};

static bool begin_reading(struct code_reading *reading, const struct vm_walk *walk,
			  const struct witness *witness)
{
	reading->walk = walk;
	reading->names = (struct bytes){ 0 };
	reading->is_late = !vm_description(walk->copy, witness, &reading->description);
	return !reading->is_late ||
	       hotspot_describe_code(&walk->process->plan, &reading->description, witness->object,
				     witness->key);
}

static struct code_head *head_of(struct code_reading *reading)
{
	return (struct code_head *)reading->description.bytes;
}

/* A blob keeps its methods alive, so one that has no witness is believed as far as the blob is. */
static bool add_method(struct code_reading *reading, uint64_t address, uint64_t position)
{
	struct vm_plan *plan = &reading->walk->process->plan;
	const struct java_method *method = hotspot_method(reading->walk, address);
	struct witness now = { .key = address };

	if (!method) {
		reading->is_late = true;
		hotspot_method_witness(plan, &now);
		method = method_of(reading->walk, &now);
	}
	if (method)
		java_method_name(plan, method, position, &reading->names);
	return method;
}

/* The label of a method's blob is a constant. That of a stub may be freed with it. */
static bool classify(struct code_reading *reading, struct code_blob *blob)
{
	static const char *const labels[] = {
		[BLOB_DISPATCH] = "vtable",
		[BLOB_SAFEPOINT] = "SafepointBlob",
		[BLOB_DEOPTIMIZER] = "DeoptimizationBlob UncommonTrapBlob",
		[BLOB_INTERPRETER] = "Interpreter",
		[BLOB_COMPILED] = "nmethod",
	};
	char text[LONGEST_BLOB_NAME];

	if (!vm_read_string(text, sizeof(text), blob->label))
		return false;
	blob->kind = strcmp(text, "native nmethod") == 0 ? BLOB_WRAPPER : BLOB_STUB;
	for (unsigned kind = BLOB_DISPATCH; kind < ARRAY_SIZE(labels); kind++)
		blob->kind = text_starts_with_any(text, labels[kind]) ? kind : blob->kind;
	if (blob->kind >= BLOB_COMPILED)
		return add_method(reading, blob->method, UINT64_MAX);
	reading->is_late = true;
	bytes_printf(&reading->names, "Stub:%s", text);
	bytes_append(&reading->names, "", 1);
	return true;
}

const struct code_blob *hotspot_blob(const struct vm_walk *walk, const struct witness *witness)
{
	struct vm_process *process = walk->process;
	const struct code_blob *known =
		vm_recall(process, KNOWN_BLOB, witness->object, witness->identity);
	struct code_reading reading;

	if (known || !witness->identity || !begin_reading(&reading, walk, witness))
		return known;

	struct code_blob *blob = &head_of(&reading)->blob;

	if (classify(&reading, blob) && (!reading.is_late || blob_holds(process, witness, blob)))
		known = vm_remember(process, KNOWN_BLOB, witness->object, witness->identity, blob,
				    sizeof(*blob), &reading.names);
	bytes_free(&reading.names);
	return known;
}

static bool add_scopes(struct code_reading *reading, const struct code_blob *blob)
{
	const struct code_head *head = head_of(reading);

	if (blob->kind != BLOB_COMPILED || !head->scope_count ||
	    head->scopes[head->scope_count - 1].method != blob->method)
		return false;
	for (size_t i = 0; i < head->scope_count; i++)
		if (!add_method(reading, head->scopes[i].method, head->scopes[i].position))
			return false;
	return true;
}

struct blob_reader {
	struct code_reader reader;
	const struct code_blob *blob;
	size_t instructions;       /* that may still be read */
	const struct part *window; /* if there is one, nothing else is read */
	uint64_t start, size;      /* of those bytes at which an instruction may begin */
	uint8_t bytes[CODE_WINDOW + 2 * X86_LONGEST];
};

static void fill(struct blob_reader *self, uint64_t address)
{
	const struct part *window = self->window;
	uint64_t end = self->blob->code_end;
	size_t size = (size_t)(window ? MIN(window->size, CODE_WINDOW)
				      : MIN(end - address, CODE_AT_ONCE));

	self->start = window ? self->blob->code + window->tag : address;
	if (window)
		memcpy(self->bytes, window + 1, size);
	else if (!target_read(self->bytes, size, address))
		size = 0;
	memset(self->bytes + size, 0, 2 * X86_LONGEST);
	self->size = self->start + size == end ? size : size - MIN(size, 2 * X86_LONGEST);
}

static const uint8_t *read_code(struct code_reader *reader, uint64_t address)
{
	struct blob_reader *self = (struct blob_reader *)reader;

	if (address < self->blob->code || address >= self->blob->code_end || !self->instructions)
		return NULL;
	self->instructions--;
	if (address - self->start >= self->size)
		fill(self, address);
	return address - self->start < self->size ? self->bytes + (address - self->start) : NULL;
}

static struct epilogue find_epilogue(const struct code_blob *blob, uint64_t pc,
				     const struct part *window)
{
	bool is_in_body = blob->kind == BLOB_COMPILED && pc >= blob->frame_complete;
	struct blob_reader reader = { { read_code, false },
				      blob,
				      is_in_body ? BODY_INSTRUCTIONS : SIZE_MAX,
				      .window = window };

	return epilogue_find(&reader.reader, pc, false);
}

/* The blob itself comes first, since the way to a return may lead out of the window. */
static bool add_epilogue(struct code_reading *reading, const struct witness *witness,
			 const struct code_blob *blob, struct epilogue *epilogue)
{
	__u64 offset = code_head_size(head_of(reading)->scope_count);
	const struct part *window = description_next(&reading->description, &offset);

	*epilogue = find_epilogue(blob, witness->key, NULL);
	if (blob_holds(reading->walk->process, witness, blob))
		return true;
	if (window)
		*epilogue = find_epilogue(blob, witness->key, window);
	return window;
}

const struct code_place *hotspot_place(const struct vm_walk *walk, const struct witness *witness,
				       const struct code_blob *blob, bool is_return)
{
	struct vm_process *process = walk->process;
	unsigned kind = is_return ? KNOWN_RETURN : KNOWN_INTERRUPTION;
	uint64_t pc = witness->key;
	const struct code_place *known = vm_recall(process, kind, pc, witness->identity);
	struct code_place place = { 0 };
	struct code_reading reading;

	if (known || pc < blob->code || pc >= blob->code_end ||
	    !begin_reading(&reading, walk, witness))
		return known;
	if (!add_scopes(&reading, blob))
		reading.names.size = 0;
	place.names_size = reading.names.size;
	if (((is_return && place.names_size) ||
	     add_epilogue(&reading, witness, blob, &place.epilogue)) &&
	    (!reading.is_late || blob_holds(process, witness, blob)))
		known = vm_remember(process, kind, pc, witness->identity, &place, sizeof(place),
				    &reading.names);
	bytes_free(&reading.names);
	return known;
}
