/* xxHash, inlined. The static analyzer gets only its declarations: it misreads the code. */
#pragma once

#ifdef __clang_analyzer__
#define XXH_STATIC_LINKING_ONLY
#else
#define XXH_INLINE_ALL
#endif
#include <xxhash.h>
