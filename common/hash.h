/* xxHash, inlined. The static analyzer gets only its declarations: it misreads the code. */
#pragma once

#ifndef __clang_analyzer__
#define XXH_INLINE_ALL
#endif
#include <xxhash.h>
