#include "common/digits.h"

void put_digits(struct bytes *out, uint64_t number, unsigned base, size_t least)
{
	char digits[22], *end = digits + sizeof(digits), *at = end;

	/* Only a constant divisor is fast. */
	do {
		uint64_t rest = base == 10 ? number / 10 : number >> (base == 16 ? 4 : 3);

		*--at = "0123456789abcdef"[number - rest * base];
		number = rest;
	} while (number);

	size_t count = (size_t)(end - at);

	if (least > count)
		memset(bytes_extend(out, least - count), '0', least - count);
	bytes_append(out, at, count);
}

void put_integer(struct bytes *out, int64_t number)
{
	bytes_append(out, "-", number < 0);
	put_digits(out, number < 0 ? -(uint64_t)number : (uint64_t)number, 10, 1);
}
