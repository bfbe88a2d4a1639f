/* Tells traces apart by their content, so that a copy under another name is known. */
#pragma once

#include "analyze/file/input_file.h"

/*
 * Above 0, and exact in a double. It leaves FILE at its start, or reports an error and returns -1.
 */
int64_t identity_of(struct input_file *file);
int64_t identity_of_bytes(const struct bytes *bytes);
