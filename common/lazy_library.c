#include "common/lazy_library.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

/* NOLINTNEXTLINE: the linker's name, which only glibc declares */
extern ElfW(Dyn) _DYNAMIC[] __attribute__((weak));

const char *lazy_library_load(const char *soname, const struct lazy_function *functions,
			      size_t count, void *table)
{
	/* Without a loader of its own, a program could only run a library of the same glibc. */
	if (!_DYNAMIC)
		return "this lrec is static, and loads no library";

	void *library = dlopen(soname, RTLD_LAZY);

	for (size_t i = 0; i < count; i++) {
		void *function = library ? dlsym(library, functions[i].name) : NULL;

		if (!function)
			return dlerror();
		memcpy((char *)table + functions[i].offset, &function, sizeof(function));
	}
	return NULL;
}
