/* --threads, on a made-up machine: 2 packages, each one NUMA node with 2 cores of 2 threads. */
#include "tests/support/unit.h"

#include "common/log.h"
#include "record/write/cpu_groups.h"

static char message[512];

static void keep_message(const char *text)
{
	strncpy(message, text, sizeof(message) - 1);
}

/* The plan in the spelling of a spec; the error message if there is none. */
static const char *plan(const char *spec, const char *recorded_list, const char *online_list)
{
	struct cpuset recorded, online;
	group_list groups = { 0 };
	struct bytes text = { 0 };

	assert_true(cpuset_parse(&recorded, recorded_list) && cpuset_parse(&online, online_list));
	if (cpu_groups_plan(spec, "tests/data/sysfs", &recorded, &online, &groups)) {
		for (size_t i = 0; i < groups.count; i++) {
			bytes_puts(&text, i ? ":" : "");
			cpuset_format(&groups.at[i].cpus, &text);
			bytes_puts(&text, "/");
			cpuset_format(&groups.at[i].affinity, &text);
		}
		keep_message(bytes_text(&text));
	}
	bytes_free(&text);
	free(groups.at);
	return message;
}

static void each_spec_gives_its_groups(void **state)
{
	(void)state;
	assert_string_equal(plan("cpu", "1,3,7", "0-7"), "1/1:3/3:7/7");
	assert_string_equal(plan("core", "0-7", "0-7"), "0,4/0,4:1,5/1,5:2,6/2,6:3,7/3,7");
	assert_string_equal(plan("package", "0-7", "0-7"), "0-1,4-5/0-1,4-5:2-3,6-7/2-3,6-7");
	assert_string_equal(plan("numa", "0-2", "0-7"), "0-1/0-1:2/2");
	assert_string_equal(plan("3", "0-7", "0-7"), "0-2/0-2:3-5/3-5:6-7/6-7");
	assert_string_equal(plan("99", "0-1", "0-7"), "0/0:1/1");
	assert_string_equal(plan("0,2-4/2-4:1,5-9/5-9", "0-7", "0-7"), "0,2-4/2-4:1,5-7/5-7");
	assert_string_equal(plan("0-7/0", "6-7", "0-7"), "6-7/0");
}

static void the_default_suits_small_and_large_machines(void **state)
{
	(void)state;
	assert_string_equal(plan(NULL, "0-1", "0-1"), "0-1/");
	assert_string_equal(plan(NULL, "0-3,4000-4003", "0-4095"), "0-3/:4000-4003/");
}

static void an_offline_cpu_gets_a_reader_but_no_thread(void **state)
{
	(void)state;
	assert_string_equal(plan("cpu", "0-3", "0,2"), "0-1/0:2-3/2");
}

static void wrong_specs_are_explained(void **state)
{
	static const char *const cases[][2] = {
		{ "0-4/0:4-7/1", "READ lists overlap: CPU 4" },
		{ "0-3/0-1:4-7/1", "AFFINITY lists overlap: CPU 1" },
		{ "0-6/0", "no thread reads CPU 7" },
		{ "0-7/0:8/1", "none of the CPUs 8 is recorded" },
		{ "0-7/9", "none of the CPUs 9 is online" },
		{ "0", "takes cpu, core" },
		{ "cores", "takes cpu, core" },
		{ "0-7/0:", "takes cpu, core" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		if (!strstr(plan(cases[i][0], "0-7", "0-7"), cases[i][1]))
			fail_msg("%s gave %s\n", cases[i][0], message);
}

static void a_mask_has_groups_of_32_from_the_highest(void **state)
{
	static const char *const cases[][2] = { { "0,2", "5" },
						{ "31", "80000000" },
						{ "0,32", "1,00000001" },
						{ "65", "2,00000000,00000000" } };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct bytes mask = { 0 };
		struct cpuset cpus;

		assert_true(cpuset_parse(&cpus, cases[i][0]));
		cpuset_format_mask(&cpus, &mask);
		assert_string_equal(bytes_text(&mask), cases[i][1]);
		bytes_free(&mask);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_spec_gives_its_groups),
		cmocka_unit_test(the_default_suits_small_and_large_machines),
		cmocka_unit_test(an_offline_cpu_gets_a_reader_but_no_thread),
		cmocka_unit_test(wrong_specs_are_explained),
		cmocka_unit_test(a_mask_has_groups_of_32_from_the_highest),
	};

	log_set_sink(keep_message);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
