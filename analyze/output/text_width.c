#include "analyze/output/text_width.h"

#include <sys/ioctl.h>
#include <wchar.h>

#include "common/mem.h"
#include "common/printable.h"
#include "common/units.h"

size_t terminal_width(FILE *file)
{
	const char *columns = getenv("COLUMNS");
	struct winsize size;
	int64_t width;

	if (columns && parse_integer(columns, &width) && width > 0)
		return (size_t)width;
	return ioctl(fileno(file), TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

/* Moves *TEXT past one character, and returns its width. */
static size_t take_character(const char **text)
{
	uint32_t code;
	size_t length = utf8_decode(*text, &code);
	int width = code < 0x80 ? 1 : wcwidth((wchar_t)code);

	*text += MAX(length, 1);
	return width < 0 ? 1 : (size_t)width;
}

size_t text_width(const char *text)
{
	size_t width = 0;

	for (; (signed char)*text > 0; text++)
		width++;
	while (*text)
		width += take_character(&text);
	return width;
}

/* Whole words from the start. Returns 0 if not even one fits. */
static size_t append_words(struct bytes *out, const char *text, size_t width)
{
	const char *end = text;
	size_t taken = 0;

	for (size_t so_far = 0, room = width - strlen(".."), i = 0; text[i] && so_far <= room;) {
		const char *next = text + i;

		if (*next == ' ') {
			end = next;
			taken = so_far;
		}
		so_far += take_character(&next);
		i = (size_t)(next - text);
	}
	if (!taken)
		return 0;
	bytes_append(out, text, (size_t)(end - text));
	bytes_puts(out, "..");
	return taken + strlen("..");
}

size_t text_append_cut(struct bytes *out, const char *text, size_t width)
{
	size_t left = text_width(text), taken = 0;

	if (left > width && width > 3) {
		const char *start = text;

		if (*text != '/' && (taken = append_words(out, text, width)))
			return taken;
		while (taken + 1 < (width - 2) / 2)
			taken += take_character(&text);
		bytes_append(out, start, (size_t)(text - start));
		bytes_puts(out, "..");
		for (left -= taken, taken += 2; taken + left > width;)
			left -= take_character(&text);
	}
	bytes_puts(out, text);
	return taken + left;
}
