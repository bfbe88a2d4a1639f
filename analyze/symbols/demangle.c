#include "analyze/symbols/demangle.h"

#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h> /* Red Hat's place for it */
#endif

/* Rust's older names are valid in C++ too, so Rust goes first. */
char *demangle(const char *name)
{
	char *rust = rust_demangle(name, DMGL_NO_OPTS);

	return rust ? rust : cplus_demangle_v3(name, DMGL_NO_OPTS);
}
