/* The bytes are the memory of a thread that runs CPython, from its thread pointer on. */
#include "record/unwind/python.h"
#include "record/unwind/python_layouts.h"
#include "record/unwind/target.h"

#define BASE 0x10000

struct memory {
	const uint8_t *data;
	size_t size;
};

static bool read_memory(void *target, void *to, size_t size, uint64_t address)
{
	const struct memory *memory = target;

	if (size > memory->size || address - BASE > memory->size - size)
		return false;
	memcpy(to, memory->data + (address - BASE), size);
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct stack_copy *copy = xcalloc(1, sizeof(*copy));
	struct bytes name = { 0 };

	copy->thread.thread_pointer = BASE;
	copy->stack_size = STACK_BYTES;
	target_choose_reader(read_memory, &(struct memory){ data, size });
	interpreters_copy(copy);
	if (copy->script_size > SCRIPT_ROOM)
		abort();

	struct script script = { copy, &python_interpreter,
				 python_layouts[copy->python.row].minor };

	python_interpreter.reach(&script, &(struct native_frame){ .top = BASE + size / 2 });
	for (int part = 0; part < 2; part++) {
		for (; python_interpreter.next(&script, &name); name.size = 0)
			if (strlen(bytes_text(&name)) != name.size)
				abort();
		python_interpreter.reach(&script, NULL);
	}
	bytes_free(&name);
	free(copy);
	return 0;
}
