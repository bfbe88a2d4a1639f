#!/usr/bin/env python3
"""A thread waits for a lock, whose holder is whoever ends the wait."""

from scenario import *

APP, OWNER = Thread("app", 10), Thread("owner", 11, pid=10)
WAIT_BITSET, LOCK_PI, LOCK_PI2 = 0x89, 0x86, 0x8d
HIT = [("app", 20, "lock", "owner")]


def held(stack=FUTEX, owner=OWNER, state="S", idle_first=100, app=APP, ms=20, **futex):
    """App sleeps on a timer, and then from 1000 ms on waits for the owner."""
    trace = Trace()
    trace.run(0, app)
    trace.run(0, owner, 1)
    trace.sleep(1, app, stack and TIMER)
    trace.resume(1 + idle_first, app)
    if futex:
        trace.futex(999, 1001 + ms, app, **futex)
    trace.sleep(1000, app, stack, state=state)
    trace.resume(1000 + ms, app, by=owner)
    return trace


def hung(stack=FUTEX, **futex):
    trace = Trace()
    trace.run(0, APP)
    if futex:
        trace.futex(1, None, APP, **futex)
    trace.sleep(2, APP, stack)
    trace.end(902)
    return trace


@test
def hit():
    report = held(value=2).explain()
    same(report.verdicts, HIT)
    same(report.words(), ["lock: held by owner (11)",
                          "observed: 100% of the stall; inferred: that the thread that ended the wait held the lock",
                          "shorten what owner does while it holds the lock"])
    has(held(value=2).told(), "app (10) blocked 20.0 ms")


@test
def what_is_surely_a_lock_needs_no_other_sign():
    for scene in ({"stack": KERNEL_MUTEX, "state": "D"}, {"stack": KERNEL_MUTEX}, {"stack": PI_FUTEX},
                  {"value": 2}, {"value": 0x8000000b}, {"value": 2, "timeout": 1},
                  {"op": LOCK_PI, "value": 0}, {"op": LOCK_PI2, "value": 0}):
        same(held(idle_first=0.1, **scene).explain().verdicts, HIT, scene)


@test
def near_miss_a_condition_variable():
    for futex in ({"op": WAIT_BITSET, "value": 0}, {"value": 1}, {"op": WAIT_BITSET, "value": 0x8000000b}):
        same(held(**futex).explain().verdicts, [], futex)


@test
def near_miss_a_parked_thread_waits_for_minus_one():
    same(held(value=0xffffffff).explain().verdicts, [])


@test
def another_librarys_mutex_is_judged_as_if_it_had_no_arguments():
    same(held(op=WAIT_BITSET, value=2).explain().verdicts, HIT)
    same(held(op=WAIT_BITSET, value=2, idle_first=0.1).explain().verdicts, [])


@test
def another_calls_arguments_say_nothing():
    trace = held(idle_first=0.1)
    trace.call(999, 1021, APP, "semop", id=1, ops=0x80, count=2, more=0)
    same(trace.explain().verdicts, [])


@test
def a_futex_without_arguments_is_inferred_to_be_a_lock():
    report = held().explain()
    same(report.verdicts, HIT)
    has(report.words()[1], "inferred: that it is a lock, held by the thread that ended the wait")
    has(held().told(), "app (10) blocked 20.0 ms")


@test
def near_miss_a_worker_that_waits_for_nothing_else():
    same(held(idle_first=1.9).explain().verdicts, [])
    same(held(idle_first=2.1).explain().verdicts, HIT)


@test
def unless_this_wait_is_far_longer_than_its_others():
    trace = held(idle_first=0.1)
    for number in range(4):
        trace.sleep(500 + number, APP, FUTEX)
        trace.resume(500.1 + number, APP, by=OWNER)
    same(trace.explain().verdicts, HIT)
    has(trace.told(), ", 1 of 5 waits there")
    has(trace.explain().words()[1], "it usually waits about 98.3 us there")


@test
def near_miss_the_waker_was_idle():
    for asleep, expected in ((1.9, HIT), (2.1, [])):
        trace = held()
        trace.sleep(1001, OWNER, TIMER)
        trace.resume(1001 + asleep, OWNER, cpu=1)
        same(trace.explain().verdicts, expected)


@test
def a_holder_that_is_blocked_is_not_idle():
    trace = held()
    trace.block(1001, OWNER)
    trace.resume(1019, OWNER, cpu=1)
    same(trace.explain("--tid", "10").verdicts, HIT)


@test
def nor_is_one_that_is_blocked_on_an_idle_thread():
    trace, server = held(), Thread("server", 12)
    trace.run(0, server, 2)
    trace.sleep(900, server, TIMER)
    trace.block(1001, OWNER)
    trace.resume(1018, server, cpu=2)
    trace.resume(1019, OWNER, by=server, cpu=1)
    same(trace.explain("--tid", "10").verdicts, [("app", 20, "waiting_on_task", "server")])


@test
def near_miss_nothing_is_known_of_the_waker():
    trace = Trace()
    trace.run(0, APP)
    trace.sleep(1, APP, TIMER)
    trace.resume(100, APP)
    trace.sleep(1000, APP, FUTEX)
    trace.run(1019, OWNER, 1)
    trace.resume(1020, APP, by=OWNER)
    same(trace.explain().verdicts, [])


@test
def near_miss_joining_a_thread():
    for exit_ms, expected in ((1020.9, []), (1021.1, HIT)):
        trace = held()
        trace.exit(exit_ms, OWNER)
        same(trace.explain().verdicts, expected)


@test
def without_stacks_only_a_waker_of_the_same_process_counts_and_is_not_called_a_lock():
    same(held(None).explain().verdicts, [("app", 20, "waiting_on_task", "owner")])
    same(held(None, Thread("owner", 11)).explain().verdicts, [])
    same(held(None, Thread("owner", 11, pid=None), app=Thread("app", 10, pid=None)).explain().verdicts, [])
    same(held(PIPE).explain().verdicts, [])


@test
def unfinished():
    for trace in (hung(value=2), hung(None, value=2), hung(KERNEL_MUTEX), hung(PI_FUTEX)):
        report = trace.explain()
        same(report.verdicts, [("app", 900, "lock", None)])
        same(report.words(), ["lock: holder unknown", "observed: 100% of the stall",
                              "nothing released it: look for a deadlock in a dump of its threads"])
        has(trace.told(), "app (10) blocked at least 900 ms")


@test
def unfinished_near_miss_a_parked_worker():
    for trace in (hung(), hung(op=WAIT_BITSET, value=0), hung(value=2, timeout=1), hung(value=0xffffffff)):
        same(trace.explain().verdicts, [])


@test
def a_deadlock_that_a_signal_ends():
    trace = hung(value=2)
    trace.resume(902, APP)
    same(trace.explain().verdicts, [("app", 900, "lock", None)])


main()
