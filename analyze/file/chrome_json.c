#include "analyze/file/chrome_json.h"

#include <ctype.h>
#include <jansson.h>
#include <string.h>

#define KEY "\"systemTraceEvents\""

enum {
	CODE_SIZE = 6, /* of "\\u003c" */
	MAX_CHARACTER_SIZE = 4,
};

static const uint8_t *after_spaces(const uint8_t *at, const uint8_t *end)
{
	while (at < end && isspace(*at))
		at++;
	return at;
}

bool is_json(const uint8_t *head, size_t size)
{
	const uint8_t *end = head + size;
	const uint8_t *at = after_spaces(
		head + (size > 3 && memcmp(head, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0), end);

	if (at < end && *at == '[')
		at = after_spaces(at + 1, end);
	if (at == end || *at != '{')
		return false;
	at = after_spaces(at + 1, end);
	return at < end && *at == '"' && !memchr(head, 0, size);
}

bool has_chrome_events(const uint8_t *text, size_t size)
{
	return memmem(text, size, "raceEvents\"", 11) || memmem(text, size, "\"ph\":", 5);
}

/*
 * Returns the size of the escape at IN, or 0 if it is not all there. A bad one stands for nothing.
 */
static size_t unescape(const uint8_t *in, size_t left, uint8_t **out)
{
	bool is_pair = left >= 4 && strncasecmp((const char *)in, "\\ud", 3) == 0 && in[3] &&
		       strchr("89abAB", in[3]);
	size_t size = is_pair ? 2 * CODE_SIZE : left >= 2 && in[1] == 'u' ? CODE_SIZE : 2;
	char quoted[2 * CODE_SIZE + 2] = "\"";

	if (left < size)
		return 0;
	/* Each line has one of these. */
	if (in[1] == 'n') {
		*(*out)++ = '\n';
		return size;
	}
	*(char *)mempcpy(quoted + 1, in, size) = '"';

	json_t *text = json_loadb(quoted, size + 2, JSON_DECODE_ANY, NULL);

	if (json_is_string(text))
		*out = mempcpy(*out, json_string_value(text),
			       MIN(json_string_length(text), MAX_CHARACTER_SIZE));
	size = text ? size : MIN(size, CODE_SIZE);
	json_decref(text);
	return size;
}

enum json_place chrome_json_take(enum json_place place, const uint8_t **in, const uint8_t *in_end,
				 uint8_t **out, const uint8_t *out_end)
{
	if (place == JSON_BEFORE_KEY) {
		size_t left = (size_t)(in_end - *in);
		const uint8_t *key = memmem(*in, left, KEY, strlen(KEY));

		*in = key ? key + strlen(KEY) : in_end - MIN(left, strlen(KEY) - 1);
		place = key ? JSON_BEFORE_TEXT : place;
	}
	for (; place == JSON_BEFORE_TEXT && *in < in_end; ++*in)
		if (**in != ':' && !isspace(**in))
			place = **in == '"' ? JSON_IN_TEXT : JSON_BEFORE_KEY;
	for (size_t size;
	     place == JSON_IN_TEXT && *in < in_end && out_end - *out >= MAX_CHARACTER_SIZE;
	     *in += size) {
		size = **in == '\\' ? unescape(*in, (size_t)(in_end - *in), out) : 1;
		if (!size)
			break;
		if (**in == '"')
			place = JSON_PAST_TEXT;
		else if (**in != '\\')
			*(*out)++ = **in;
	}
	return place;
}
