/* Code that frames point into, and its symbols. Only the reports' thread looks inside one. */
#pragma once

#include "common/symbol_table.h"

struct module {
	struct trace *trace;
	struct symbol_table symbols;
	const char *path, *build_id; /* of user code; NULL for the kernel */
	bool is_jit;
	int32_t pid; /* the last process that was seen to have that file; or 0 */

	/* An input may set these. */
	void *context;
	/* Adds the symbols, when the first is looked for. */
	void (*load)(void *context);
	/* Waits briefly for more symbols, when a frame has none. False if that is of no use. */
	bool (*await)(void *context);
};

/* NULL if no symbol holds the offset. It does not wait. */
const struct symbol *module_find(struct module *module, uint64_t offset);
bool is_shared_library(const char *path);
