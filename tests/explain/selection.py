#!/usr/bin/env python3
"""Which waits are looked at."""

from scenario import *

APP, HOG = Thread("app", 10), Thread("hog", 11)


def blocked(ms, thread=APP, state="D", stack=None):
    trace = Trace()
    trace.run(0, thread)
    trace.sleep(10, thread, stack, state=state)
    trace.resume(10 + ms, thread)
    return trace


def lengths(trace, *options):
    return [ms for _, ms, *_ in trace.explain(*options).verdicts]


@test
def thresholds():
    real = Thread("app", 10, real_time(1))
    for least, thread, options in ((5, APP, ()), (1, real, ()), (1, APP, ("--comm", "app")),
                                   (0.2, APP, ("--min", "200us")), (8, real, ("--min", "8ms"))):
        same(lengths(blocked(least, thread), *options), [least])
        same(lengths(blocked(least - 0.001, thread), *options), [])


@test
def the_kernels_threads_only_when_asked_for():
    same(lengths(blocked(20, Thread("kworker/0:1", 10))), [])
    same(lengths(blocked(20, Thread("kworker/0:1", 10)), "--tid", "10"), [20])


@test
def at_takes_what_covers_that_time_however_short():
    for at, expected in (("100.0099", []), ("100.01", [0.5]), ("+10.4ms", [0.5]), ("100.0105", [])):
        same(lengths(blocked(0.5), "--at", at), expected)
    has(blocked(0.5).told("--at", "100.001"), "No stall covers that time")


@test
def at_with_a_thread_takes_a_chosen_sleep_too():
    trace = blocked(20, state="S", stack=TIMER)
    same(lengths(trace, "--at", "100.02"), [])
    same(lengths(trace, "--tid", "10"), [])
    has(trace.told("--at", "100.02", "--tid", "10"), "app (10) waited 20.0 ms")


@test
def an_uninterruptible_sleep_on_a_timer_was_chosen_too():
    same(lengths(blocked(20, stack=TIMER)), [])


@test
def long_sleeps_on_a_quiet_machine_are_no_stalls():
    trace = blocked(500, state="S")
    trace.sleep(600, APP)
    trace.end(900)
    has(trace.told(), "No stalls: nothing was held up for 5.00 ms or more")
    same(trace.analyze("explain", "--fail-if", "duration>1ms").returncode, 0)


@test
def a_filter_that_selects_nobody_is_no_all_clear():
    trace = blocked(20)
    has(trace.told("--comm", "nobody"), "but no thread that the filters select ever waited here")
    same(trace.analyze("explain", "--comm", "nobody", "--fail-if", "duration>1ms").returncode, 3)


@test
def spans_replace_all_other_stalls():
    trace = blocked(20)
    trace.span(1, 1.001, APP, "a[1]")
    trace.span(2, 4, APP, "a1")
    trace.span(5, 8, APP, "b")
    same(lengths(trace), [20])
    same(lengths(trace, "--span", "a[1]"), [2, 0.001])
    has(trace.told("--span", "a*"), "#1 'a1' in app (10) took 2.00 ms at 100.002000, 1 of 2 spans")


@test
def an_unknown_span_is_an_error():
    result = blocked(20).analyze("explain", "--span", "nothing")
    same(result.returncode, 1)
    has(result.stderr, "no finished span named 'nothing'")


@test
def but_not_in_one_period_of_many():
    trace = blocked(20)
    trace.span(1, 2, APP)
    has(trace.told("--span", "work", "--interval", "10ms"), "No stalls")


@test
def the_wait_for_the_cpu_is_a_part_of_a_longer_block_before_it():
    for block, wait, expected in ((20, 6, [26]), (4, 2, [6]), (6, 20, [20])):
        trace = Trace()
        trace.run(0, APP)
        trace.block(1, APP, then=HOG)
        trace.wake(1 + block, APP)
        trace.sleep(1 + block + wait, HOG, then=APP)
        same(lengths(trace), expected)


@test
def but_stands_alone_after_a_sleep_that_may_have_been_chosen():
    trace = Trace()
    trace.run(0, APP)
    trace.sleep(1, APP, FUTEX, then=HOG)
    trace.wake(101, APP, by=HOG)
    trace.sleep(107, HOG, then=APP)
    same(trace.explain().verdicts, [("app", 6, "preempted", "hog")])


@test
def a_trace_without_wakeups_still_has_blocks():
    trace = Trace()
    trace.run(0, APP)
    trace.block(1, APP)
    trace.run(21, APP)
    same(lengths(trace), [20])


@test
def a_wait_that_lost_events_could_have_changed_is_discarded():
    for state, finished, discarded in (("D", True, 1), ("R", True, 1), ("S", True, 0), ("D", False, 0)):
        trace = Trace()
        trace.run(0, APP)
        trace.sleep(1, APP, then=HOG, state=state)
        trace.end(5, cpu=1)
        trace.lose(10, 1)
        trace.end(10, cpu=1)
        if finished and state != "R":
            trace.wake(20, APP)
        if finished:
            trace.sleep(20, HOG, then=APP)
        trace.end(21)
        report = trace.explain()
        same((report.verdicts, report.document["quality"]["discarded_intervals"]), ([], discarded), state)


@test
def each_period_has_its_own_stalls():
    trace = blocked(20)
    trace.block(110, APP)
    trace.resume(140, APP)
    trace.block(150, APP)
    trace.end(250)
    periods = [Report(json.loads(line)) for line in
               trace.output("explain", "--interval", "100ms", "--format", "json").splitlines()]
    same([[(row["count"], row["total_ns"] / 1e6) for row in period.tables["causes"]] for period in periods],
         [[(1, 20)], [(1, 30)], [(1, 100)]])


@test
def a_burst_of_stalls_at_one_time_loses_none():
    trace = Trace()
    for number in range(1500):
        thread = Thread("app", 100 + number)
        trace.run(number / 1000, thread)
        trace.block(number / 1000, thread)
    trace.end(100)
    same(trace.explain().stalls[0]["occurrences"], 1500)


@test
def a_gate_looks_as_closely_as_it_asks():
    for gate, status in (("duration>100us", 3), ("duration_ns>=213us", 3), ("duration>213us", 0), ("duration<1ms", 0)):
        same(blocked(0.213).analyze("explain", "--fail-if", gate).returncode, status, gate)
    same(blocked(0.213, Thread("app", 10, real_time(5))).analyze("summary", "--fail-if", "duration>100us").returncode, 3)


main()
