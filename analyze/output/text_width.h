/* Measuring text for a terminal. All text here is valid UTF-8. */
#pragma once

#include <stdio.h>

#include "common/bytes.h"

/* COLUMNS if set, else the terminal's width, else 0: FILE is no terminal and has no limit. */
size_t terminal_width(FILE *file);
size_t text_width(const char *text);
/* Appends what fits of TEXT: a phrase loses its end, a name or a path its middle. Returns the width
 * taken. */
size_t text_append_cut(struct bytes *out, const char *text, size_t width);
