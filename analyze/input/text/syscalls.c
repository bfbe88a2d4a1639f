/* The ways in which system calls are printed. */
#include <fcntl.h>

#include "analyze/input/text/name_value.h"
#include "analyze/trace/event.h"

#define OPEN_FLAG(name)                                                                            \
	{                                                                                          \
#name, name                                                                        \
	}

/* `trace-cmd report -R` lists the bytes of six little-endian longs. */
static size_t arguments_from_bytes(struct slice text, uint64_t *arguments)
{
	uint8_t bytes[SYSCALL_ARGS * sizeof(uint64_t)];
	size_t size = take_array(&text, bytes, sizeof(bytes));

	if (size != sizeof(bytes) && size != sizeof(bytes) / 2)
		return 0;
	for (size_t i = 0; i < SYSCALL_ARGS; i++)
		arguments[i] =
			size == sizeof(bytes) ? load_le64(bytes + 8 * i) : load_le32(bytes + 4 * i);
	return SYSCALL_ARGS;
}

size_t payload_arguments(struct slice text, uint64_t *arguments)
{
	size_t count = 0;

	if (starts_with(text, "ARRAY["))
		return arguments_from_bytes(text, arguments);
	if (!take(&text, "("))
		take(&text, "{");
	for (; count < SYSCALL_ARGS; count++) {
		take(&text, "0x");
		if (!take_hex(&text, &arguments[count]))
			break;
		take(&text, ",");
		skip_blanks(&text);
	}
	return count;
}

/* "NR 1 (3, 7ffc0, 10, 0, 0, 0)" or "NR 1 = 16" */
bool parse_raw_syscall(struct text_payload *payload, struct slice text)
{
	if (take(&text, "NR ")) {
		add_value(payload, slice_of("id"), take_word(&text));
		if (take(&text, "= "))
			add_value(payload, slice_of("ret"), take_word(&text));
		else
			add_text(payload, slice_of("args"), text);
	} else {
		parse_pairs(payload, text);
	}
	if (payload->count && slice_is(payload->fields[payload->count - 1].name, "args"))
		payload->fields[payload->count - 1].reading = READS_AS_ARGUMENTS;
	return true;
}

/* "0xfffffffffffffff5" */
bool parse_syscall_exit(struct text_payload *payload, struct slice text)
{
	uint64_t result;

	if (!take(&text, "0x") || !take_hex(&text, &result))
		return false;
	/* An error on a 32-bit machine. */
	if (result <= UINT32_MAX && result > UINT32_MAX - MAX_ERRNO)
		result |= ~(uint64_t)UINT32_MAX;
	add_number(payload, slice_of("ret"), result);
	if ((int64_t)result < 0)
		payload->fields[0].reading = READS_AS_NEGATIVE;
	return true;
}

/* "O_WRONLY|O_CREAT". A flag that is not listed here means nothing to any report. */
static uint64_t open_flags(struct slice text)
{
	static const struct {
		const char *name;
		uint64_t bits;
	} flags[] = {
		OPEN_FLAG(O_WRONLY),   OPEN_FLAG(O_RDWR),     OPEN_FLAG(O_CREAT),
		OPEN_FLAG(O_EXCL),     OPEN_FLAG(O_NOCTTY),   OPEN_FLAG(O_TRUNC),
		OPEN_FLAG(O_APPEND),   OPEN_FLAG(O_NONBLOCK), OPEN_FLAG(O_DSYNC),
		OPEN_FLAG(O_SYNC),     OPEN_FLAG(O_DIRECT),   OPEN_FLAG(O_DIRECTORY),
		OPEN_FLAG(O_NOFOLLOW), OPEN_FLAG(O_NOATIME),  OPEN_FLAG(O_CLOEXEC),
		OPEN_FLAG(O_PATH),     OPEN_FLAG(O_TMPFILE),
	};
	uint64_t bits = 0;

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
		bits |= find_text(text, flags[i].name) ? flags[i].bits : 0;
	return bits;
}

/*
 * An argument without "0x" is hexadecimal, except in the calls that new kernels spell out with
 * quoted text, O_ flags or FUTEX_ operations.
 */
static void add_argument(struct text_payload *payload, struct slice name, struct slice word,
			 bool spelt_out)
{
	struct slice digits = word;
	uint64_t number = 0;

	if (starts_with(word, "O_")) {
		add_number(payload, name, open_flags(word));
	} else if (!spelt_out && take_hex(&digits, &number) && digits.at == digits.end) {
		add_number(payload, name, number);
	} else if (starts_with(word, "0") && !starts_with(word, "0x")) {
		for (; digits.at < digits.end && is_digit(*digits.at); digits.at++)
			number = number << 3 | (uint64_t)(*digits.at - '0');
		add_number(payload, name, number);
	} else {
		add_value(payload, name, word);
	}
}

/* New kernels follow a pointer with what it points to: `0x7f10 "/etc/passwd"`. */
static void take_pointee(struct slice *text, struct slice name, struct slice *path)
{
	if (starts_with(*text, " (") && !take_through(text, ")"))
		text->at = text->end;
	if (!take(text, " \""))
		return;

	const char *end = find_text(*text, "\", ");

	if (!end)
		end = find_last_char(*text, '"');
	if (end && (slice_is(name, "filename") || slice_is(name, "pathname")))
		*path = (struct slice){ text->at, end };
	text->at = end ? end + 1 : text->end;
}

/* "fd: 3, buf: 7ffc0, count: 10"; with the `verbose` option, a type comes before each name. */
bool parse_syscall_entry(struct text_payload *payload, struct slice text)
{
	bool spelt_out = find_char(text, '"') || find_char(text, 'O') || find_char(text, 'F');
	struct slice path = { NULL, NULL };

	if (starts_with(text, "__syscall_nr=") || starts_with(text, "nr="))
		return false;
	for (const char *colon; (colon = find_char(text, ':'));) {
		struct slice name = { colon, colon };

		while (name.at > text.at && is_name_char(name.at[-1]))
			name.at--;
		text.at = colon + 1;
		skip_blanks(&text);

		struct slice word = { text.at, text.at };

		while (word.end < text.end && *word.end != ',' && *word.end != ' ')
			word.end++;
		add_argument(payload, name, word, spelt_out);
		text.at = word.end;
		take_pointee(&text, name, &path);
	}
	if (path.at)
		add_text(payload, slice_of("__filename_val"), path);
	return true;
}
