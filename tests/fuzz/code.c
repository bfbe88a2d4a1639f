/* The same bytes as a perf map, as a Go program's table, and as a stored user stack. */
#include "analyze/input/lrec/code_payload.h"
#include "analyze/symbols/jit_names.h"
#include "common/go/table.h"
#include "record/unwind/perf_map.h"

static void as_perf_map(const uint8_t *data, size_t size)
{
	struct perf_map *map = xmalloc(sizeof(*map));
	char *text = memcpy(xmalloc(size + 1), data, size);

	*map = (struct perf_map){ .directory = -1 };
	if (perf_map_parse(map, text, size) > size)
		abort();
	perf_map_free(map);
	free(text);
}

static void as_go_table(const uint8_t *data, size_t size)
{
	struct go_table table = go_table_open(data, size, 0x1000);
	struct go_function function;

	for (uint64_t offset = 0; offset < 256; offset += 7)
		if (go_table_find(&table, table.text + offset, &function) &&
		    strlen(function.name) >= size)
			abort();
}

static void as_stack(const uint8_t *data, size_t size)
{
	struct event event = code_event(NS_PER_S, 0, data, (uint32_t)size);
	struct trace trace;

	trace_init(&trace, "fuzz");

	struct code_stack *stack = event.code.read(&trace, &event);

	for (uint32_t i = 0; stack && i < stack->depth; i++)
		if (stack->frames[i]->location.name)
			jit_place(&trace, stack->frames[i]->location.name, i % 2);
	code_stack_release(stack);
	trace_free(&trace);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	as_perf_map(data, size);
	as_go_table(data, size);
	as_stack(data, size);
	return 0;
}
