#include "record/unwind/interpreter.h"

#include "record/unwind/python.h"

static const struct interpreter *const interpreters[] = { &python_interpreter };

const struct interpreter *interpreter_of(const struct elf_symbols *symbols, unsigned *version)
{
	for (size_t i = 0; i < ARRAY_SIZE(interpreters); i++)
		if ((*version = interpreters[i]->version_of(symbols)))
			return interpreters[i];
	return NULL;
}

void interpreters_copy(struct stack_copy *copy)
{
	copy->script_size = 0;
	for (size_t i = 0; i < ARRAY_SIZE(interpreters) && !copy->script_size; i++)
		interpreters[i]->copy(copy);
}
