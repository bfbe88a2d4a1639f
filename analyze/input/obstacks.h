/* glibc's obstacks, on lrec's allocator. */
#pragma once

#include <obstack.h>

#include "common/mem.h"

#define obstack_chunk_alloc xmalloc
#define obstack_chunk_free free

/* glibc's macro aligns by adding to a null pointer. */
__attribute__((no_sanitize("pointer-overflow"))) static inline void *
obstack_take(struct obstack *storage, size_t size)
{
	return obstack_alloc(storage, (int)size);
}
