/* CPython's three formats of line tables. */
#pragma once

#include "common/base.h"
#include "record/unwind/python_frame.h"

/* FRAME's line in TABLE, which Python 3.MINOR wrote. 0 if it has none, or lies beyond the copy. */
int64_t python_line(unsigned minor, const struct python_frame *frame, const uint8_t *table);
