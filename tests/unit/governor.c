/* The light profile's governor, on simulated loads. */
#include "tests/support/unit.h"

#include "record/light/governor.h"

#define TICK_NS (10 * NS_PER_MS)
#define SWITCHING_NS (3 * NS_PER_MS)

/* What each part costs while it is on, as a share of a CPU. */
struct load {
	double calls, interrupts, scheduler, watch;
	int64_t stuck_ns; /* a request is always this old */
	bool stalls;      /* one that begins now is never answered */
	bool is_calm, is_command, may_poll;
};

struct outcome {
	double cost, detail; /* shares of the time */
	int64_t opened_ns;   /* from when on it had all detail; or -1 */
};

static const struct load saturated = { 0.2, 0.1, 0.06, .watch = 0.025 };
static struct governor governor;
static int64_t now_ns;

static int64_t cost_of(double share, bool is_on)
{
	return is_on ? (int64_t)(share * (double)TICK_NS) : 0;
}

static struct outcome simulate(struct load load, int64_t length_ns)
{
	struct outcome outcome = { 0 };

	for (int64_t time_ns = TICK_NS; time_ns <= length_ns; time_ns += TICK_NS) {
		enum level level = governor_level(&governor);
		struct usage usage = { TICK_NS, cost_of(load.calls, level < LEVEL_NO_CALLS),
				       cost_of(load.interrupts, level < LEVEL_SCHEDULER) +
					       cost_of(load.scheduler, level < LEVEL_WATCH),
				       cost_of(load.watch, level < LEVEL_POLLS) };

		governor_charge(&governor, usage, 0);
		governor_decide(&governor,
				(struct signs){ load.stalls ? time_ns : load.stuck_ns, load.is_calm,
						load.is_command ? LEVEL_SCHEDULER
						: load.may_poll ? LEVEL_POLLS
								: LEVEL_WATCH },
				now_ns += TICK_NS);

		int64_t own_ns = governor_level(&governor) == level ? 0 : SWITCHING_NS;

		governor.credit_ns -= own_ns;
		outcome.cost += (double)(usage_total(usage) + own_ns) / (double)length_ns;
		outcome.detail += level <= LEVEL_NO_CALLS ? (double)TICK_NS / (double)length_ns : 0;
		outcome.opened_ns = level == LEVEL_ALL ? outcome.opened_ns : time_ns;
	}
	outcome.opened_ns = governor_level(&governor) == LEVEL_ALL ? outcome.opened_ns : -1;
	return outcome;
}

static int start(void **state)
{
	(void)state;
	governor = governor_new(0.05, true, now_ns = 0);
	return 0;
}

static void what_fits_is_never_shed(void **state)
{
	(void)state;
	assert_int_equal(simulate((struct load){ 0.02, 0.01, 0.01, 0.005, .stuck_ns = NS_PER_S },
				  60 * NS_PER_S)
				 .opened_ns,
			 0);
	assert_int_equal(simulate(saturated, 200 * NS_PER_MS).opened_ns, 0);
	assert_int_equal(governor.phase, PHASE_COMPLETE);
}

static void saturation_stays_within_the_budget_and_is_sampled(void **state)
{
	struct outcome outcome = simulate(saturated, 60 * NS_PER_S);

	(void)state;
	assert_true(outcome.cost < 0.05);
	outcome = simulate(saturated, 60 * NS_PER_S);
	assert_true(outcome.detail > 0.0015 && outcome.detail < 0.005);
	assert_int_equal(governor_pause_ns(&governor, (struct signs){ 0 }, 0), STUCK_NS);
}

static void only_what_does_not_fit_is_shed(void **state)
{
	simulate((struct load){ 0.3, 0.01, .scheduler = 0.01 }, 5 * NS_PER_S);
	assert_int_equal(governor.base, LEVEL_NO_CALLS);
	start(state);
	simulate((struct load){ 0.3, 0.1, .scheduler = 0.02 }, 5 * NS_PER_S);
	assert_true(governor.base >= LEVEL_SCHEDULER);
	start(state);
	simulate((struct load){ 0.3, 0.3, 0.3, .is_command = true }, 5 * NS_PER_S);
	assert_int_equal(governor.base, LEVEL_SCHEDULER);
}

static void a_stall_gets_detail_at_once_and_to_its_end(void **state)
{
	struct load stalled = saturated;

	(void)state;
	stalled.stalls = true;
	for (int i = 0; i < 5; i++) {
		simulate(saturated, 20 * NS_PER_S + i * 370 * NS_PER_MS);
		assert_in_range(simulate(stalled, 800 * NS_PER_MS).opened_ns, 0, 20 * NS_PER_MS);
	}
}

static void many_short_delays_leave_credit_for_a_long_one(void **state)
{
	struct load delayed = saturated, stalled = saturated;

	(void)state;
	delayed.stuck_ns = 30 * NS_PER_MS;
	stalled.stalls = true;
	assert_true(simulate(delayed, 120 * NS_PER_S).cost < 0.053);
	assert_in_range(simulate(stalled, 600 * NS_PER_MS).opened_ns, 0, 80 * NS_PER_MS);
}

static void lasting_overload_holds_no_window_open_but_an_outage_gets_one(void **state)
{
	struct load overloaded = saturated;

	(void)state;
	overloaded.stuck_ns = 2 * NS_PER_S;
	assert_true(simulate(overloaded, 300 * NS_PER_S).cost < 0.053);
	while (governor.phase != PHASE_SHED)
		simulate(overloaded, TICK_NS);
	assert_in_range(simulate((struct load){ .stalls = true, .is_calm = true }, 300 * NS_PER_MS)
				.opened_ns,
			0, 40 * NS_PER_MS);
	overloaded.is_calm = true;
	simulate(overloaded, 3 * NS_PER_S);
	overloaded.is_calm = false;
	assert_int_equal(simulate(overloaded, 50 * NS_PER_MS).opened_ns, 0);
	assert_int_equal(simulate(overloaded, 100 * NS_PER_MS).opened_ns, -1);
}

static void polls_meet_a_budget_that_the_hooks_exceed(void **state)
{
	struct load polled = saturated;

	(void)state;
	polled.may_poll = true;
	simulate(polled, 30 * NS_PER_S);
	assert_int_equal(governor.base, LEVEL_WATCH);
	governor = governor_new(0.01, false, now_ns);
	assert_true(simulate(polled, 121 * NS_PER_S).cost < 0.005);
	assert_int_equal(governor_level(&governor), LEVEL_POLLS);
	assert_int_equal(governor_pause_ns(&governor, (struct signs){ 0 }, 2 * NS_PER_MS),
			 400 * NS_PER_MS);
	assert_int_equal(governor_pause_ns(&governor, (struct signs){ 0 }, NS_PER_S), NS_PER_S);
	polled.stalls = true;
	assert_in_range(simulate(polled, NS_PER_S).opened_ns, 0, 20 * NS_PER_MS);
	simulate(polled, 4 * NS_PER_S);
	assert_int_equal(governor_level(&governor), LEVEL_WATCH);
}

static void a_watch_that_exceeds_the_budget_leaves_some_for_stalls(void **state)
{
	struct load stalled = saturated;

	(void)state;
	stalled.stalls = true;
	governor = governor_new(0.01, false, now_ns);
	assert_true(simulate(saturated, 120 * NS_PER_S).cost < saturated.watch + 0.005);
	simulate(saturated, NS_PER_S);
	assert_in_range(governor_pause_ns(&governor, (struct signs){ 0 }, 0), 2 * STUCK_NS,
			4 * STUCK_NS);
	assert_in_range(simulate(stalled, NS_PER_S).opened_ns, 0, 20 * NS_PER_MS);
}

static void a_server_that_is_saturated_already_is_relieved_at_once(void **state)
{
	(void)state;
	governor = governor_new(0.05, false, now_ns);
	simulate(saturated, 80 * NS_PER_MS);
	assert_int_equal(governor_level(&governor), LEVEL_WATCH);
}

static void all_detail_returns_when_the_load_goes(void **state)
{
	(void)state;
	simulate(saturated, 10 * NS_PER_S);
	simulate((struct load){ 0.001, .is_calm = true }, 4 * NS_PER_S);
	assert_int_equal(governor.phase, PHASE_COMPLETE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(what_fits_is_never_shed, start),
		cmocka_unit_test_setup(saturation_stays_within_the_budget_and_is_sampled, start),
		cmocka_unit_test_setup(only_what_does_not_fit_is_shed, start),
		cmocka_unit_test_setup(a_stall_gets_detail_at_once_and_to_its_end, start),
		cmocka_unit_test_setup(many_short_delays_leave_credit_for_a_long_one, start),
		cmocka_unit_test_setup(lasting_overload_holds_no_window_open_but_an_outage_gets_one,
				       start),
		cmocka_unit_test_setup(polls_meet_a_budget_that_the_hooks_exceed, start),
		cmocka_unit_test_setup(a_watch_that_exceeds_the_budget_leaves_some_for_stalls,
				       start),
		cmocka_unit_test_setup(a_server_that_is_saturated_already_is_relieved_at_once,
				       start),
		cmocka_unit_test_setup(all_detail_returns_when_the_load_goes, start),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
