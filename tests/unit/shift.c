/* Shifts among the sums of a light recording, which come twice a second. */
#include "tests/support/unit.h"

#include "analyze/stalls/work/shift.h"

/* Requests take BEFORE_NS for 2 s and then AFTER_NS, but one in each 20 ms takes 7 ms. */
static struct shift shift_of(int64_t before_ns, int64_t after_ns)
{
	struct trend trend = { 0 };

	for (int64_t now_ns = NS_PER_S; now_ns <= 5 * NS_PER_S; now_ns += 20 * NS_PER_MS) {
		int64_t dated_ns = now_ns - 200 * NS_PER_MS;

		trend_add(&trend, 1, now_ns - 7 * NS_PER_MS, now_ns, false);
		if (now_ns > NS_PER_S && now_ns % (500 * NS_PER_MS) == 0)
			trend_add_counted(&trend, 40000, dated_ns,
					  dated_ns +
						  (now_ns <= 3 * NS_PER_S ? before_ns : after_ns));
	}
	return trend_shift(&trend, 0);
}

static void the_slow_requests_between_two_sums_are_not_the_usual_ones(void **state)
{
	(void)state;
	assert_int_equal(shift_of(70 * NS_PER_US, 70 * NS_PER_US).start_ns, 0);
}

static void a_shift_among_the_sums_is_found(void **state)
{
	struct shift shift = shift_of(70 * NS_PER_US, 4 * NS_PER_MS);

	(void)state;
	assert_in_range(shift.start_ns, 2950 * NS_PER_MS, 3100 * NS_PER_MS);
	assert_in_range(shift.after_ns, 3900 * NS_PER_US, 4100 * NS_PER_US);
}

static void a_slow_third_leaves_the_usual_time_as_it_was(void **state)
{
	struct trend trend = { 0 };

	(void)state;
	for (int64_t ms = 1000; ms < 5000; ms++)
		trend_add(&trend, 1, (ms - (ms > 3000 && ms % 3 == 0 ? 200 : 2)) * NS_PER_MS,
			  ms * NS_PER_MS, false);
	assert_int_equal(trend_shift(&trend, 0).start_ns, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_slow_requests_between_two_sums_are_not_the_usual_ones),
		cmocka_unit_test(a_shift_among_the_sums_is_found),
		cmocka_unit_test(a_slow_third_leaves_the_usual_time_as_it_was),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
