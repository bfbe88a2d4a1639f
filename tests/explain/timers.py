#!/usr/bin/env python3
"""The `timer` report: from a timer's expiry to its sleeper running, and the periods of threads."""

from scenario import *

LOOP, OTHER = Thread("loop", 10, real_time(80)), Thread("other", 11)


def sleeps(due=10, fired=12, runs=15, trace=None, start=0, **options):
    trace = trace or Trace()
    if not start:
        trace.run(0, LOOP)
    trace.timer(start + 0.1, due, fired, LOOP, **options)
    trace.sleep(start + 0.1, LOOP)
    trace.run(runs, LOOP)
    return trace


def table(trace, name, *options):
    return json.loads(trace.output("timer", "--format", "json", *options))["tables"][name]


def parts(trace, columns=("duration", "irq_delay", "handler", "thread_delay", "slack")):
    return [tuple(row[f"{column}_ns"] / 1e6 for column in columns) for row in table(trace, "timers", "--log")]


@test
def three_parts_on_any_clock():
    for clock_ms in (0, 1_700_000_000_000, -50_000):
        trace = sleeps(handler=0.5, clock_ms=clock_ms)
        same(parts(trace), [(5, 2, 0.5, 2.5, 0)])
        same(table(trace, "timers", "--log")[0]["start_ns"], 100_010_000_000)


@test
def other_timers_of_the_same_interrupt_count_as_its_handler():
    trace = sleeps(wakes=False)
    trace.interrupt_event(12, 0, "hrtimer_expire_exit: hrtimer=10")
    trace.event(0, LOOP, "hrtimer_start: hrtimer=99 expires=100011000000 softexpires=100011000000")
    trace.interrupt_event(13, 0, "hrtimer_expire_entry: hrtimer=99 now=100012000000")
    trace.wake(13, LOOP, flags="d.h1")
    same(parts(trace), [(4, 1, 1, 2, 0)])


@test
def a_thread_that_one_callback_wakes_twice_counts_once():
    trace = sleeps(wakes=False)
    trace.interrupt_event(12, 0, "hrtimer_expire_exit: hrtimer=10")
    trace.event(0, LOOP, "hrtimer_start: hrtimer=99 expires=100011000000 softexpires=100011000000")
    trace.interrupt_event(13, 0, "hrtimer_expire_entry: hrtimer=99 now=100012000000")
    trace.wake(13, LOOP, flags="d.h1")
    trace.sleep(16, LOOP)
    trace.wake(17, LOOP, flags="d.h1")
    trace.run(18, LOOP)
    same(len(parts(trace)), 1)


@test
def slack_is_no_delay():
    same(parts(sleeps(slack=0.5)), [(4.5, 1.5, 0, 3, 0.5)])
    same(parts(sleeps(slack=5)), [(3, 0, 0, 3, 2)])


@test
def a_timer_that_is_set_overdue_counts_from_then():
    same(parts(sleeps(due=-50)), [(14.9, 11.9, 0, 3, 0)])


@test
def so_it_does_in_a_light_recording_where_a_late_one_counts_whole():
    def at(ms):
        return ORIGIN_S * 10**9 + round(ms * 1e6)

    for due, asleep, expected in ((10, True, 5), (-50, True, 14.9), (-50, False, 0)):
        for woken in (11.99, 12.01):  # the two events have one tracepoint, and come in either order
            trace = Trace()
            trace.run(0, LOOP)
            if asleep:
                trace.sleep(0.1, LOOP)
            trace.interrupt_event(12, 0, f"timer_wake: pid=10 softexpires={at(due)} expires={at(due)} now={at(12)}", "d.h1")
            trace.wake(woken, LOOP)
            trace.run(15, LOOP if asleep else OTHER)
            same(parts(trace, ["duration"]), [(expected,)], (due, asleep, woken))


@test
def near_misses_wakeups_that_are_not_the_timers():
    after_it, by_a_thread, twice = sleeps(wakes=False), Trace(), sleeps()
    after_it.wake(12.1, LOOP, flags="d.h1")
    same(parts(after_it), [])
    by_a_thread.run(1, OTHER)
    by_a_thread.wake(12.05, LOOP, by=OTHER)
    same(parts(sleeps(trace=by_a_thread, wakes=False, handler=0.1)), [])
    twice.sleep(16, LOOP)
    twice.timer(None, 0, 20, LOOP)
    twice.run(21, LOOP)
    same(len(parts(twice)), 1)


@test
def lost_events_discard_it():
    trace = sleeps()
    trace.end(3, cpu=1)
    trace.lose(4, 1)
    trace.end(5, cpu=1)
    document = json.loads(trace.output("timer", "--log", "--format", "json"))
    same((document["tables"]["timers"], document["quality"]["discarded_intervals"]), ([], 1))


def cycles(dues, late=None):
    trace, start = None, 0
    for due in dues:
        runs = due + (late or {}).get(due, 0.01)
        trace, start = sleeps(due, runs, runs, trace, start), runs
    return trace


def rhythm(trace):
    row = table(trace, "threads")[0]
    return row["period_ns"] and row["period_ns"] / 1e6, row["jitter_ns"] and row["jitter_ns"] / 1e6, row["missed"]


@test
def a_period_with_its_jitter_and_missed_periods():
    same(rhythm(cycles(range(1, 40))), (1, 0, 0))
    same(rhythm(cycles([*range(1, 4), *range(7, 20), *range(22, 40)], {3: 3.51, 19: 2.01})), (1, 3.5, 5))


@test
def a_timer_that_is_set_after_its_time_is_a_missed_period():
    same(rhythm(cycles(range(1, 40), {19: 2.31, 20: 1.5, 21: 0.7}))[2], 2)


@test
def so_is_one_that_was_set_in_time_and_fires_only_once_its_thread_has_stopped_working():
    trace = cycles(range(1, 20))
    trace.timer(19.1, 20, 20.3, LOOP)
    trace.sleep(20.2, LOOP)
    trace.run(20.31, LOOP)
    for due in range(21, 40):
        sleeps(due, due, due + 0.01, trace, max(due - 0.99, 20.31))
    same(rhythm(trace)[2], 1)


@test
def a_thread_that_sleeps_for_a_time_misses_periods_only_by_being_late():
    dues = [2 * n + 0.013 * (n * n % 7) + 5 * (n > 20) + 31 * (n > 30) for n in range(1, 40)]
    period, _, missed = rhythm(cycles(dues, {dues[19]: 5}))
    same((round(period, 1), missed), (2, 2))


@test
def near_miss_no_period():
    same(rhythm(cycles([1.37 * n + 0.31 * n * n for n in range(1, 40)])), (None, None, None))
    same(rhythm(cycles([*range(1, 12), *(11.3 + 0.317 * n * n for n in range(1, 40))])), (None, None, None))


@test
def wakeup_keeps_its_meaning_and_points_to_timer():
    late = sleeps(fired=18, runs=18.01)
    same(late.analyze("wakeup", "--rt", "--fail-if", "max>4ms").returncode, 0)
    same(late.analyze("timer", "--rt", "--fail-if", "max>4ms").returncode, 3)
    has(late.output("wakeup"), "loop ran up to 8.01 ms late: see 'lrec analyze timer'")
    lacks(sleeps().output("wakeup"), "timer")


@test
def a_histogram_with_a_step():
    trace = cycles(range(10, 60, 10), {10: 5.001, 20: 5.002, 30: 5.0025, 40: 5.005, 50: 8})
    same([(row["from_ns"] // 1000, row["below_ns"] // 1000, row["count"]) for row in table(trace, "histogram", "--step", "1us")],
         [(5001, 5002, 1), (5002, 5003, 2), (5003, 5004, 0), (5004, 5005, 0), (5005, 5006, 1), (8000, 8001, 1)])
    for wrong in (("--step", "0"), ("--step", "1us", "--top")):
        same(trace.analyze("timer", *wrong).returncode, 2)


@test
def priorities_are_typed_and_shown_as_chrt_has_them():
    trace = sleeps()
    for prios, count in (("80", 1), ("RT80", 1), ("1,50-99", 1), ("19", 0), ("81-99,nice0,deadline", 0)):
        same(len(table(trace, "threads", "--prio", prios)), count, prios)
    for wrong in ("0", "100", "90-80", "nice20", "", "80,"):
        same(trace.analyze("timer", "--prio", wrong).returncode, 2, wrong)
    same(table(trace, "threads")[0]["prio"], 19)
    for report in ("timer", "wakeup"):
        has(trace.output(report), " RT80 ")


main()
