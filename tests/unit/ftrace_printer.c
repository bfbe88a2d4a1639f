/* Print formats give what C would, and hostile ones fall back on the fields. */
#include "tests/support/unit.h"

#include "analyze/base/fields.h"
#include "analyze/input/ftrace/decoder.h"

#define PLAIN_FIELDS "value=-6 bytes=[10,0,0,1] name=disk"

static void assert_prints(const char *print_format, const char *expected)
{
	static const uint8_t payload[] = { 1,  0, 0, 0, 7,  0, 0, 0, 0xfa, 0xff, 0xff, 0xff,
					   10, 0, 0, 1, 20, 0, 4, 0, 'd',  'i',  's',  'k' };
	static const char strings[] = "0xa : \"constant\"\n";
	char *format =
		xasprintf("name: demo\nID: 1\nformat:\n"
			  "\tfield:int value;\toffset:8;\tsize:4;\tsigned:1;\n"
			  "\tfield:__u8 bytes[sizeof(u32)];\toffset:12;\tsize:4;\tsigned:0;\n"
			  "\tfield:__data_loc char[] name;\toffset:16;\tsize:4;\tsigned:0;\n"
			  "\nprint fmt: %s\n",
			  print_format);
	struct symbols symbols = { 0 };
	struct bytes text = { 0 };
	struct trace trace;
	struct event event;

	trace_init(&trace, "test");
	trace.long_size = 8;
	symbols_add(&symbols, 8, 0, "function");

	struct ftrace_decoder *decoder = ftrace_decoder_new(&trace, &symbols);

	ftrace_add_format(decoder, "test", format, strlen(format));
	ftrace_add_strings(decoder, strings, strlen(strings));
	ftrace_decode(decoder, payload, sizeof(payload), 0, &event);
	event_describe(&event, &text);
	assert_string_equal(bytes_text(&text), expected);
	ftrace_decoder_free(decoder);
	symbols_free(&symbols);
	bytes_free(&text);
	trace_free(&trace);
	free(format);
}

/* The compiler is the reference. */
#define ASSERT_AS_C(...)                                                                           \
	do {                                                                                       \
		char *expected = xasprintf(__VA_ARGS__);                                           \
                                                                                                   \
		assert_prints(#__VA_ARGS__, expected);                                             \
		free(expected);                                                                    \
	} while (0)

static void expressions_follow_c(void **state)
{
	const struct {
		int value;
		uint8_t bytes[4];
	} record = { -6, { 10, 0, 0, 1 } }, *REC = &record;

	(void)state;
	ASSERT_AS_C("%d %u %#x %hhu %05ld", REC->value, REC->value, REC->value,
		    (unsigned char)REC->value, (long)REC->value);
	ASSERT_AS_C("%d %d %d", 2 + 3 * REC->bytes[0] - 1, REC->bytes[0] - 4 - 3,
		    ((1 << 4) | 3) & ~REC->bytes[3]);
	ASSERT_AS_C("%-6s|%6s|%.*s%c%%", REC->value < 0 ? "less" : "more", !REC->value ? "a" : "b",
		    2, "cut", 'x');
}

static void kernel_helpers_print_names(void **state)
{
	(void)state;
	assert_prints("\"%s\", __get_str(name)", "disk");
	assert_prints(
		"\"%s\", __print_flags(REC->bytes[0], \"|\", { 2, \"A\" }, { UNKNOWN, \"B\" })",
		"A|0x8");
	assert_prints("\"%s\", __print_symbolic(REC->value, { 1, \"one\" }, { -6, \"ENXIO\" })",
		      "ENXIO");
	assert_prints("\"%pI4 %s\", REC->bytes, __print_hex(REC->bytes, 99)",
		      "10.0.0.1 0a 00 00 01");
	assert_prints("\"%pS %s\", (void *)REC->bytes[0], REC->bytes[0]", "function+0x2 constant");
}

static void what_cannot_be_followed_shows_the_fields(void **state)
{
	char nested[4096] = "\"%d\", ";

	(void)state;
	assert_prints("\"%d %d\", REC->value", PLAIN_FIELDS);
	assert_prints("\"%d\", REC->bytes[4]", PLAIN_FIELDS);
	assert_prints("\"%d\", REC->missing", PLAIN_FIELDS);
	assert_prints("\"%n\", REC->value", PLAIN_FIELDS);
	assert_prints("\"%u\", jiffies_to_msecs(REC->value)", PLAIN_FIELDS);
	memset(nested + strlen(nested), '(', 4000);
	assert_prints(nested, PLAIN_FIELDS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(expressions_follow_c),
		cmocka_unit_test(kernel_helpers_print_names),
		cmocka_unit_test(what_cannot_be_followed_shows_the_fields),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
