/* Integers as text, for outputs that write many: printf takes ten times as long. */
#pragma once

#include "common/bytes.h"

/* With zeros in front, up to LEAST digits. BASE is 8, 10 or 16, whose letters are small. */
void put_digits(struct bytes *out, uint64_t number, unsigned base, size_t least);
void put_integer(struct bytes *out, int64_t number);
