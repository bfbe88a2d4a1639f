#include "analyze/trace/code.h"

#include "analyze/trace/module.h"

struct code_stack *code_stack_hold(struct code_stack *stack)
{
	if (stack)
		stack->references++;
	return stack;
}

void code_stack_release(struct code_stack *stack)
{
	if (stack && !--stack->references)
		free(stack);
}

static struct module *module_for(struct trace_code *code, uint64_t a, uint64_t b,
				 struct module fresh)
{
	struct module *module = map_get(&code->modules, a, b);

	if (!module) {
		map_put(&code->modules, a, b, module = xmalloc(sizeof(*module)));
		*module = fresh;
	}
	return module;
}

struct module *code_file(struct trace_code *code, const char *path, const char *build_id)
{
	return module_for(code, (uintptr_t)path, (uintptr_t)build_id,
			  (struct module){ .path = path, .build_id = build_id });
}

struct module *code_jit(struct trace_code *code, int32_t pid)
{
	return module_for(code, 0, (uint64_t)pid,
			  (struct module){ .path = "[jit]", .build_id = "", .is_jit = true });
}

/* Made code moves, and other code takes its address, so only its name tells it. */
const struct frame *code_frame(struct trace_code *code, struct module *module, uint64_t offset,
			       const char *name)
{
	if (module->is_jit && name) {
		module = code_jit(code, 0);
		offset = (uintptr_t)name;
	}

	struct frame *frame = (struct frame *)frame_at(&code->stacks, module, offset);

	if (name)
		frame->location = (struct location){ name, true };
	return frame;
}

static void free_module(void *module)
{
	symbol_table_free(&((struct module *)module)->symbols);
	free(module);
}

void code_free(struct trace_code *code)
{
	map_clear(&code->modules, free_module);
	free(code->look.cohorts.at);
	stack_table_free(&code->stacks);
}
