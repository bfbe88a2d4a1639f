/* The names that run-time systems write in their perf maps. */
#include "analyze/symbols/jit_names.h"

#include "tests/support/unit.h"

static void check(const char *line, bool has_stubs, const char *function, bool is_own)
{
	struct trace trace;

	trace_init(&trace, "test");

	struct place place = jit_place(&trace, line, has_stubs);

	assert_string_equal(place.function, function);
	assert_int_equal(place.is_own, is_own);
	trace_free(&trace);
}

static void a_function_has_one_name_in_all_of_v8s_tiers(void **state)
{
	static const char *const marks[] = { "", "~", "^", "+", "*", "+'", "*'", "o+", "o*" };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(marks); i++) {
		char *line = xasprintf("JS:%sopen /srv/shop.js:4:23", marks[i]);

		check(line, false, "open", true);
		free(line);
	}
}

static void only_the_jvm_has_stubs_with_plain_names(void **state)
{
	(void)state;
	check("call_stub", true, "call_stub", false);
	check("made_at_run_time", false, "made_at_run_time", true);
}

static void dotnet_methods(void **state)
{
	(void)state;
	check("void [shop] Program::Rebuild(int32)[OptimizedTier1]", false, "Program::Rebuild",
	      true);
	check("void [System.Private.CoreLib] System.Threading.Monitor::Enter(object)[PreJIT]",
	      false, "System.Threading.Monitor::Enter", false);
}

static void names_that_the_unwinder_read(void **state)
{
	(void)state;
	check("java::com.shop.Till.open\tTill.java:4", true, "com.shop.Till.open", true);
	check("java::com.shop.Till$$Lambda/0x80.run\t:0", true, "com.shop.Till$$Lambda/0x80.run",
	      false);
	check("java::java.lang.Thread.run\tThread.java:840", true, "java.lang.Thread.run", false);
	check("js::get day:total\t/my shop/till.js:9", false, "get day:total", true);
	check("js::\tnode:internal/timers:438", false, "(anonymous)", false);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_function_has_one_name_in_all_of_v8s_tiers),
		cmocka_unit_test(only_the_jvm_has_stubs_with_plain_names),
		cmocka_unit_test(dotnet_methods),
		cmocka_unit_test(names_that_the_unwinder_read),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
