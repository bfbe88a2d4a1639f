/* The io profile's kernel filter against the system calls that the analyzer gives a meaning. */
#include "tests/support/unit.h"

#include <fnmatch.h>
#include <sys/utsname.h>

#include "analyze/model/syscalls/names.h"
#include "record/config/io_calls.h"

/*
 * The analyzer names the descriptor of these, but a busy program makes them too often for the
 * default profile. ioctl's FIOCLEX only decides whether a descriptor keeps its name after an exec.
 */
static const char left_out[] = "@(ioctl|bind|listen|shutdown|getdents*|fstat|fstat64|lseek|"
			       "fadvise64)";

static const char lookups[] = "@(?(l)stat?(64)|statx|newfstatat|fstatat64|access|faccessat?(2))";

static bool evaluate_or(const char **at, long id);

static bool evaluate_term(const char **at, long id)
{
	if (**at == '(') {
		++*at;

		bool value = evaluate_or(at, id);

		assert_int_equal(*(*at)++, ')');
		return value;
	}

	const char *comparison = *at + strlen("id");
	size_t length = strspn(comparison, "<=>");
	long number = strtol(comparison + length, (char **)at, 10);

	return memchr(comparison, id < number ? '<' : id > number ? '>' : '=', length);
}

static bool evaluate_and(const char **at, long id)
{
	bool value = evaluate_term(at, id);

	while (strncmp(*at, "&&", 2) == 0) {
		*at += 2;
		value &= evaluate_term(at, id);
	}
	return value;
}

static bool evaluate_or(const char **at, long id)
{
	bool value = evaluate_and(at, id);

	while (strncmp(*at, "||", 2) == 0) {
		*at += 2;
		value |= evaluate_and(at, id);
	}
	return value;
}

static bool should_be_recorded(const struct call_type *type)
{
	bool has_meaning = type->class != CALL_OTHER || type->effect != EFFECT_NONE ||
			   type->fd_arg || type->wait;

	return strncmp(type->name, "futex", strlen("futex")) == 0 ||
	       fnmatch(lookups, type->name, FNM_EXTMATCH) == 0 ||
	       (has_meaning && fnmatch(left_out, type->name, FNM_EXTMATCH) != 0);
}

static void the_filter_passes_just_the_calls_that_the_analyzer_uses(void **state)
{
	struct trace trace;
	struct call_names names = { .trace = &trace };
	char *filter = io_calls_filter();
	struct utsname machine;
	int passed = 0;

	(void)state;
	uname(&machine);
	trace_init(&trace, "");
	trace.architecture = machine.machine;
	for (int number = 0; number < 1024; number++) {
		const struct call_type *type = call_type_of(&names, NULL, number);
		const char *at = filter;
		bool passes = evaluate_or(&at, number);

		assert_string_equal(at, "");
		passed += passes;

		bool is_for_32_bits =
			sizeof(long) == 8 &&
			(call_type_in_32_bits(&names, number)->wait == WAITS_ON_FUTEX ||
			 (call_names_are_x86_64(&names) && strstr(type->name, "execve")));

		if (passes != (should_be_recorded(type) || is_for_32_bits))
			fail_msg("%s is %s\n", type->name,
				 passes ? "recorded in vain" : "not recorded");
	}
	assert_true(passed > 50);
	call_names_free(&names);
	trace_free(&trace);
	free(filter);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_filter_passes_just_the_calls_that_the_analyzer_uses),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
