#include "common/printable.h"

#include <ctype.h>

size_t utf8_decode(const char *text, uint32_t *code)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const uint8_t *byte = (const uint8_t *)text;

	*code = byte[0];
	if (byte[0] < 0x80)
		return 1;
	if (byte[0] < 0xc0 || byte[0] >= 0xf8)
		return 0;

	size_t length = byte[0] < 0xe0 ? 2 : byte[0] < 0xf0 ? 3 : 4;

	*code &= 0x7fU >> length;
	for (size_t i = 1; i < length; i++) {
		if ((byte[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (byte[i] & 0x3fU);
	}
	bool surrogate = *code >= 0xd800 && *code <= 0xdfff;

	return *code < smallest[length] || *code > 0x10ffff || surrogate ? 0 : length;
}

bool steers_terminal(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

void printable_append(struct bytes *out, const char *text)
{
	for (;;) {
		const char *plain = text;

		while ((unsigned char)(*text - ' ') <= '~' - ' ')
			text++;
		bytes_append(out, plain, (size_t)(text - plain));
		if (!*text)
			return;

		uint32_t code;
		size_t length = utf8_decode(text, &code);

		if (length && !steers_terminal(code)) {
			bytes_append(out, text, length);
			text += length;
		} else {
			bytes_printf(out, "\\x%02x", (uint8_t)*text++);
		}
	}
}

void put_doubling(struct bytes *out, const char *text, char special)
{
	for (const char *at; (at = strchr(text, special)); text = at + 1) {
		bytes_append(out, text, (size_t)(at + 1 - text));
		bytes_append(out, at, 1);
	}
	bytes_puts(out, text);
}

void put_for_shell(struct bytes *out, const char *word)
{
	bool is_plain = *word;

	for (const char *at = word; *at; at++)
		is_plain &= isalnum((unsigned char)*at) || strchr("/._-+,:@", *at);
	bytes_append(out, "'", !is_plain);
	for (const char *at = word; *at; at++)
		*at == '\'' ? bytes_puts(out, "'\\''") : bytes_append(out, at, 1);
	bytes_append(out, "'", !is_plain);
}
