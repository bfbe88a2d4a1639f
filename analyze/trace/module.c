#include "analyze/trace/module.h"

#include "common/pattern.h"

#include <string.h>

const struct symbol *module_find(struct module *module, uint64_t offset)
{
	if (module->load) {
		module->load(module->context);
		module->load = NULL;
	}
	symbol_table_sort(&module->symbols, strcmp);
	return symbol_table_find(&module->symbols, offset);
}

bool is_shared_library(const char *path)
{
	const char *name = basename(path);

	return pattern_matches("*.so", name) || pattern_matches("*.so.[0-9]*", name);
}
