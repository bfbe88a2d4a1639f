/* A library that is seldom needed, and that would slow every start. */
#pragma once

#include "common/base.h"

struct lazy_function {
	const char *name;
	size_t offset; /* of its pointer, in the caller's table */
};

/* Fills in TABLE. Returns NULL, or else why it cannot. The library is never unloaded. */
const char *lazy_library_load(const char *soname, const struct lazy_function *functions,
			      size_t count, void *table);
