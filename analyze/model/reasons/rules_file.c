#include "analyze/model/reasons/rules_file.h"

#include <errno.h>
#include <iconv.h>
#include <limits.h>

#include "common/log.h"
#include "common/printable.h"
#include "common/units.h"

#define BLANKS " \t"
#define NO_BREAK_SPACE "\xc2\xa0"

enum {
	MAX_WARNINGS = 5
};

static bool is_utf8(const char *text)
{
	uint32_t code;

	for (size_t length; *text; text += length)
		if (!(length = utf8_decode(text, &code)))
			return false;
	return true;
}

/* Replaces TEXT, which is in ENCODING, with UTF-8. */
static bool convert(struct bytes *text, const char *encoding)
{
	iconv_t converter = iconv_open("UTF-8", encoding);

	if (converter == (iconv_t)-1)
		return false;

	struct bytes converted = { 0 };
	size_t left = text->size, room = 3 * left;
	char *from = (char *)text->data, *to = (char *)bytes_extend(&converted, room);
	bool ok = iconv(converter, &from, &left, &to, &room) != (size_t)-1;

	iconv_close(converter);
	converted.size -= room;
	bytes_free(text);
	*text = converted;
	return ok;
}

/* Editors on Windows save UTF-16, or their own code page. */
static bool decode(struct bytes *text)
{
	const char *start = bytes_text(text);

	if (strncmp(start, "\xff\xfe", 2) == 0 || strncmp(start, "\xfe\xff", 2) == 0) {
		if (!convert(text, "UTF-16"))
			return false;
	} else if (!is_utf8(start) && !convert(text, "WINDOWS-1252")) {
		return false;
	}
	if (strlen(bytes_text(text)) != text->size)
		return false;
	for (char *at = bytes_text(text); *at; at++) {
		if (strncmp(at, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
			memset(at, ' ', strlen(BYTE_ORDER_MARK));
		else if (strncmp(at, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE)) == 0)
			memset(at, ' ', strlen(NO_BREAK_SPACE));
	}
	return true;
}

/* Terminates the first word of *REST, and moves on to the next. */
static char *take_word(char **rest)
{
	char *word = *rest, *end = word + strcspn(word, BLANKS);

	*rest = end + strspn(end, BLANKS);
	*end = '\0';
	return word;
}

/* Returns NULL, or what is wrong with the line. */
static const char *take_rule(struct reasons *reasons, char *line)
{
	const char *number = take_word(&line), *function = take_word(&line);
	size_t length = strlen(line);
	int64_t priority;

	while (length && strchr(BLANKS, line[length - 1]))
		line[--length] = '\0';
	if (!parse_integer(number, &priority) || priority < INT_MIN || priority > INT_MAX)
		return "it does not start with a priority";
	if (!length)
		return *function ? "it has no label" : "it has no function";
	reasons_add_rule(reasons, (int)priority, function, line);
	return NULL;
}

static bool take_lines(struct reasons *reasons, const char *path, char *text)
{
	size_t rules = 0, skipped = 0;

	for (size_t number = 1; *text; number++) {
		char *line = text + strspn(text, BLANKS), *end = line + strcspn(line, "\r\n");

		text = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
		*end = '\0';
		if (!*line || *line == '#')
			continue;

		const char *problem = take_rule(reasons, line);

		if (!problem)
			rules++;
		else if (++skipped <= MAX_WARNINGS)
			log_warning("%s:%zu: skipped, since %s", path, number, problem);
	}
	if (skipped > MAX_WARNINGS)
		log_warning("%s: skipped %zu more lines", path, skipped - MAX_WARNINGS);
	return rules || fail("--rules: %s holds no rule. Write each as PRIORITY FUNCTION LABEL, "
			     "such as: 5 vfs_fsync Saving a file",
			     path);
}

bool rules_file_parse(struct reasons *reasons, const char *path, const uint8_t *data, size_t size)
{
	struct bytes text = { 0 };

	if (size > MAX_RULES_FILE_SIZE)
		return fail("--rules: %s is larger than %s, the limit for a rules file", path,
			    format_size(MAX_RULES_FILE_SIZE).text);
	bytes_append(&text, data, size);

	bool ok = decode(&text) ? take_lines(reasons, path, bytes_text(&text))
				: fail("--rules: %s is not text; save it as UTF-8", path);

	bytes_free(&text);
	return ok;
}

bool rules_file_load(struct reasons *reasons, const char *path)
{
	FILE *file = fopen(path, "re");

	if (!file)
		return fail("--rules: cannot open %s: %s", path, strerror(errno));

	uint8_t *data = xmalloc(MAX_RULES_FILE_SIZE + 1);
	size_t size = fread(data, 1, MAX_RULES_FILE_SIZE + 1, file);
	bool ok = ferror(file) ? fail("--rules: cannot read %s: %s", path, strerror(errno))
			       : rules_file_parse(reasons, path, data, size);

	free(data);
	fclose(file);
	return ok;
}
