#!/usr/bin/env python3
"""A call that mostly blocks is one stall, and recording calls never hides one."""

from scenario import *

APP, HOG = Thread("app", 10), Thread("hog", 11)


def in_call(end, *blocks):
    trace = Trace()
    trace.run(0, APP)
    trace.call(2, end, APP, "fsync")
    for start, length in blocks:
        trace.block(start, APP, DISK)
        trace.resume(start + length, APP)
    return trace


def stalls(trace, *options):
    return [(row["duration_ns"] / 1e6, row["occurrences"], row["cause"])
            for row in trace.explain(*options).stalls]


@test
def many_short_blocks_add_up():
    same(stalls(in_call(42, *[(3 + 3 * number, 2) for number in range(12)])), [(40, 1, "block_io")])


@test
def the_call_replaces_its_long_blocks():
    same([stall[:2] for stall in stalls(in_call(202, (3, 60), (100, 40)))], [(200, 1)])


@test
def a_call_that_mostly_runs_leaves_them():
    same(stalls(in_call(203, (3, 60), (100, 40))), [(60, 2, "block_io")])


@test
def so_does_a_call_that_the_filters_reject():
    same(stalls(in_call(202, (3, 60), (100, 40)), "--max", "50ms"), [(40, 1, "block_io")])


@test
def so_does_a_call_that_never_returns():
    same(stalls(in_call(None, (3, 500))), [(500, 1, "block_io")])


@test
def so_does_one_whose_thread_dies_in_it():
    for exit_ms in (2.5, 600):
        trace = in_call(None, (3, 500))
        trace.event(exit_ms, APP, "sched_process_exit: comm=app pid=10 prio=120")
        trace.sleep(600, APP, state="Z", then=HOG)
        for number in range(1100):
            child = Thread("child", 100 + number)
            trace.run(700 + number / 1000, child)
            trace.exit(700 + number / 1000, child, then=HOG)
        same(stalls(trace), [(500, 1, "block_io")])


@test
def a_missing_exit_does_not_charge_the_next_call():
    trace = in_call(None, (3, 100))
    trace.call(104, 256, APP, "epoll_wait")
    trace.sleep(105, APP, EPOLL)
    trace.resume(255, APP)
    same(stalls(trace), [(100, 1, "block_io")])


@test
def nor_does_it_when_the_next_call_blocks_too():
    trace = in_call(None, (3, 100), (110, 10))
    trace.call(104, 256, APP, "read")
    same(stalls(trace), [(100, 2, "block_io")])


@test
def a_block_is_reported_in_its_period_once_its_call_is_known_to_be_over():
    trace = in_call(None, (3, 100))
    trace.call(104, None, APP, "epoll_wait")
    trace.sleep(105, APP, EPOLL)
    trace.end(2500)
    has(trace.output("explain", "--interval", "1s", "--format", "json").splitlines()[0], "block_io")


@test
def the_wait_for_the_cpu_after_a_block_is_counted_once():
    for wait, expected in ((1, [(51, 1, "block_io")]), (10, [(50, 1, "block_io"), (10, 1, "preempted")])):
        trace = in_call(500)
        trace.block(3, APP, DISK, then=HOG)
        trace.wake(53, APP)
        trace.sleep(53 + wait, HOG, then=APP)
        same(stalls(trace), expected)


@test
def however_many_blocks_a_call_has_none_is_lost():
    blocks = [(3 + 7 * number, 5) for number in range(1030)]
    trace = in_call(None, *blocks, (7500, 9))
    same([stall[:2] for stall in stalls(trace)], [(9, 1031)])


@test
def numbered_calls_need_an_architecture_and_it_says_so():
    trace = Trace()
    trace.run(0, APP)
    trace.event(1, APP, "sys_enter: NR 202 (7f00, 80, 2, 0, 0, 0)")
    trace.sleep(1, APP, FUTEX)
    trace.end(500)
    has(trace.told(), "Name its architecture, as in --arch x86_64")
    for report in ("explain", "summary"):
        told = trace.output(report, "--arch", "x86_64")
        has(told, "lock: holder unknown")
        lacks(told, "--arch")


main()
