#include "record/unwind/wide_text.h"

bool wide_text_append(struct bytes *out, const uint8_t *data, size_t size, size_t width)
{
	if (width != 1 && width != 2 && width != 4)
		return false;
	for (size_t at = 0; at + width <= size; at += width) {
		uint32_t point = 0;

		memcpy(&point, data + at, width);
		if (!point || point > 0x10ffff)
			return false;
		/* A surrogate is half a character, or a byte that could not be decoded. */
		point = point >= 0xd800 && point < 0xe000 ? 0xfffd : point;

		int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);

		*bytes_extend(out, 1) = (uint8_t)((more ? 0xff80U >> more : 0) | point >> 6 * more);
		while (more--)
			*bytes_extend(out, 1) = (uint8_t)(0x80 | (point >> 6 * more & 0x3f));
	}
	return true;
}
