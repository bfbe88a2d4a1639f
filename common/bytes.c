#include "common/bytes.h"

#include <stdio.h>

#include "common/mem.h"

void bytes_grow(struct bytes *bytes, size_t size)
{
	bytes->capacity = MAX(MAX(bytes->size + size, bytes->capacity * 2), 64);
	bytes->data = xrealloc(bytes->data, bytes->capacity, 1);
}

void bytes_puts(struct bytes *bytes, const char *text)
{
	bytes_append(bytes, text, strlen(text));
}

void bytes_printf(struct bytes *bytes, const char *format, ...)
{
	/* Most text fits the first guess; otherwise the first attempt gives the length. */
	for (size_t room = 64;;) {
		char *end = (char *)bytes_extend(bytes, room);
		va_list args;

		va_start(args, format);
		int length = vsnprintf(end, room, format, args);
		va_end(args);

		bytes->size -= room;
		if (length < 0)
			return;
		if ((size_t)length < room) {
			bytes->size += (size_t)length;
			return;
		}
		room = (size_t)length + 1;
	}
}

void bytes_pad(struct bytes *bytes, size_t start, size_t width, bool is_in_front)
{
	size_t length = bytes->size - start, blanks = width - MIN(length, width);

	memset(bytes_extend(bytes, blanks), ' ', blanks);
	if (is_in_front) {
		memmove(bytes->data + start + blanks, bytes->data + start, length);
		memset(bytes->data + start, ' ', blanks);
	}
}

char *bytes_text(struct bytes *bytes)
{
	*bytes_extend(bytes, 1) = '\0';
	bytes->size--;
	return (char *)bytes->data;
}

void bytes_free(struct bytes *bytes)
{
	free(bytes->data);
	*bytes = (struct bytes){ 0 };
}
