/* A stretch of text, and ways to take text off its ends. A failed take changes nothing. */
#pragma once

#include "common/bytes.h"

struct slice {
	const char *at, *end;
};

#define LARGEST_DECIMAL "18446744073709551615"

/* For "%.*s". */
#define SLICE_ARGS(slice) (int)slice_length(slice), (slice).at

static inline struct slice slice_of(const char *text)
{
	return (struct slice){ text, text + strlen(text) };
}

static inline size_t slice_length(struct slice text)
{
	return (size_t)(text.end - text.at);
}

static inline bool is_blank(char c)
{
	return c == ' ' || c == '\t';
}

static inline bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline bool is_name_char(char c)
{
	static const bool table[256] = {
		['0' ... '9'] = true,
		['A' ... 'Z'] = true,
		['_'] = true,
		['a' ... 'z'] = true,
	};

	return table[(uint8_t)c];
}

static inline bool starts_with(struct slice text, const char *word)
{
	return slice_length(text) >= strlen(word) && memcmp(text.at, word, strlen(word)) == 0;
}

static inline bool ends_with(struct slice text, const char *word)
{
	return slice_length(text) >= strlen(word) &&
	       memcmp(text.end - strlen(word), word, strlen(word)) == 0;
}

static inline bool slice_is(struct slice text, const char *word)
{
	return slice_length(text) == strlen(word) && starts_with(text, word);
}

static inline bool slices_equal(struct slice a, struct slice b)
{
	return slice_length(a) == slice_length(b) && memcmp(a.at, b.at, slice_length(a)) == 0;
}

static inline const char *find_char(struct slice text, char c)
{
	return memchr(text.at, c, slice_length(text));
}

static inline const char *find_last_char(struct slice text, char c)
{
	return memrchr(text.at, c, slice_length(text));
}

static inline const char *find_text(struct slice text, const char *word)
{
	return text.at < text.end ? memmem(text.at, slice_length(text), word, strlen(word)) : NULL;
}

static inline bool take(struct slice *text, const char *word)
{
	if (!starts_with(*text, word))
		return false;
	text->at += strlen(word);
	return true;
}

static inline bool take_last(struct slice *text, const char *word)
{
	if (!ends_with(*text, word))
		return false;
	text->end -= strlen(word);
	return true;
}

/* The first bytes of a file, without a byte order mark. */
static inline struct slice slice_of_head(const struct bytes *head)
{
	const char *start = (const char *)head->data;
	struct slice text = start ? (struct slice){ start, start + head->size } : slice_of("");

	take(&text, BYTE_ORDER_MARK);
	return text;
}

/* Drops everything up to the end of the first WORD. */
static inline bool take_through(struct slice *text, const char *word)
{
	const char *found = find_text(*text, word);

	if (found)
		text->at = found + strlen(word);
	return found;
}

static inline void skip_blanks(struct slice *text)
{
	const char *at = text->at;

	while (at < text->end && is_blank(*at))
		at++;
	text->at = at;
}

static inline void drop_last_blanks(struct slice *text)
{
	const char *end = text->end;

	while (end > text->at && is_blank(end[-1]))
		end--;
	text->end = end;
}

static inline struct slice trimmed(struct slice text)
{
	skip_blanks(&text);
	drop_last_blanks(&text);
	return text;
}

/* Up to the next blank, which is skipped. */
static inline struct slice take_word(struct slice *text)
{
	struct slice word = { text->at, text->at };

	while (word.end < text->end && !is_blank(*word.end))
		word.end++;
	text->at = word.end;
	skip_blanks(text);
	return word;
}

static inline bool take_decimal(struct slice *text, uint64_t *number)
{
	const char *at = text->at;
	uint64_t value = 0;

	for (; at < text->end && is_digit(*at); at++)
		value = value * 10 + (uint64_t)(*at - '0');

	size_t digits = (size_t)(at - text->at), most = strlen(LARGEST_DECIMAL);

	if (!digits || digits > most ||
	    (digits == most && memcmp(text->at, LARGEST_DECIMAL, most) > 0))
		return false;
	text->at = at;
	*number = value;
	return true;
}

static inline bool take_last_decimal(struct slice *text, uint64_t *number)
{
	struct slice digits = { text->end, text->end };

	while (digits.at > text->at && is_digit(digits.at[-1]))
		digits.at--;

	const char *start = digits.at;

	if (!take_decimal(&digits, number))
		return false;
	text->end = start;
	return true;
}

/* Without "0x". */
static inline bool take_hex(struct slice *text, uint64_t *number)
{
	const char *at = text->at;
	uint64_t value = 0;
	static const bool is_hex[256] = { ['0' ... '9'] = true, ['a' ... 'f'] = true };

	/* Without a branch between digits and letters, which no CPU could predict. */
	for (; at < text->end && is_hex[(uint8_t)*at]; at++)
		value = value << 4 | (uint64_t)((*at & 0xf) + 9 * (*at >> 6));
	if (at == text->at || at - text->at > 16)
		return false;
	text->at = at;
	*number = value;
	return true;
}

/* trace-cmd's raw "ARRAY[01, 00, ...". Returns the number of bytes. */
static inline size_t take_array(struct slice *text, uint8_t *bytes, size_t capacity)
{
	size_t size = 0;

	if (!take(text, "ARRAY["))
		return 0;
	for (uint64_t byte; size < capacity && take_hex(text, &byte); take(text, ", "))
		bytes[size++] = (uint8_t)byte;
	return size;
}
