/* Strings whose characters all have one width, as CPython and V8 keep them. */
#pragma once

#include "common/bytes.h"

/* Appends SIZE bytes of characters as UTF-8. False if they are no text. */
bool wide_text_append(struct bytes *out, const uint8_t *data, size_t size, size_t width);
