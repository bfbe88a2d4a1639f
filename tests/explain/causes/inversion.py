#!/usr/bin/env python3
"""A thread of high priority waits for one that a lesser third keeps off the CPU."""

from scenario import *


def inverted(high=real_time(20), medium=real_time(10), low=120, stack=FUTEX, ran=1):
    """Low runs for RAN ms of the 20 that high waits."""
    high, medium, low = Thread("high", 10, high), Thread("medium", 11, medium), Thread("low", 12, low)
    trace = Trace()
    trace.run(0, low)
    trace.run(0, high, 1)
    trace.sleep(10, high, stack, state="S" if stack == FUTEX else "D")
    trace.run(10, medium)
    trace.sleep(30 - ran, medium, TIMER, then=low)
    trace.resume(30, high, by=low, cpu=1)
    return trace


def verdicts(**scene):
    return inverted(**scene).explain("--tid", "10").verdicts


@test
def hit():
    report = inverted().explain("--tid", "10")
    same(report.verdicts, [("high", 20, "priority_inversion", "medium")])
    same(report.path, [("low", "runnable", 19, "CPU 0 held by medium (11, RT 10); awaited by high"),
                       ("low", "running", 1, "on CPU 0; awaited by high")])
    same(report.words(), [
        "priority inversion: medium (11, RT 10) kept the lock's holder, low (12), off CPU 0",
        "observed: 95% of the stall; inferred: that it is a lock, held by the thread that ended the wait",
        "make the lock PTHREAD_PRIO_INHERIT, or raise the priority of low above that of medium"])


@test
def without_a_lock():
    same(inverted(stack=None).explain("--tid", "10").words(), [
        "priority inversion: medium (11, RT 10) kept the thread that it waited for, low (12), off CPU 0",
        "observed: 95% of the stall", "raise the priority of low above that of medium"])


@test
def near_miss_the_third_outranks_the_waiter_too():
    same(verdicts(medium=real_time(30), stack=KERNEL_MUTEX), [("high", 20, "preempted", "medium")])


@test
def near_miss_the_holder_is_the_waiters_equal():
    same(verdicts(low=real_time(20), medium=real_time(5), stack=KERNEL_MUTEX),
         [("high", 20, "preempted", "medium")])


@test
def an_equal_of_the_holder_inverts_only_a_real_time_waiter():
    same(verdicts(medium=120, stack=KERNEL_MUTEX), [("high", 20, "priority_inversion", "medium")])
    same(verdicts(high=100, medium=120, stack=KERNEL_MUTEX), [("high", 20, "preempted", "medium")])
    same(verdicts(high=100, medium=110, stack=KERNEL_MUTEX),
         [("high", 20, "priority_inversion", "medium")])


@test
def a_holder_among_equals_is_to_blame_unless_it_hardly_ran():
    equals = {"high": 120, "medium": 120, "stack": KERNEL_MUTEX}
    same(verdicts(ran=3.5, **equals), [("high", 20, "lock", "low")])
    same(verdicts(ran=3.2, **equals), [("high", 20, "preempted", "medium")])
    same(verdicts(ran=9, stack=KERNEL_MUTEX), [("high", 20, "priority_inversion", "medium")])


@test
def unfinished_shows_both_waits_but_cannot_join_them():
    high, medium, low = Thread("high", 10, 79), Thread("medium", 11, 89), Thread("low", 12)
    trace = Trace()
    trace.run(0, low)
    trace.run(1, high)
    trace.futex(1, None, high)
    trace.sleep(2, high, FUTEX, then=medium)
    trace.end(22)
    same(trace.explain().verdicts, [("high", 20, "lock", None), ("low", 21, "preempted", "medium")])


@test
def many_small_culprits_do_not_hide_the_main_one():
    high, medium, low = Thread("high", 10, 79), Thread("medium", 11, 89), Thread("low", 12)
    trace, now = Trace(), 1
    trace.run(0, high)
    trace.block(now, high, then=low)
    for number in range(40):
        other = Thread(f"other{number}", 100 + number)
        trace.block(now, low, then=other)
        trace.wake(now + 1, low, by=other)
        now += 1
        trace.sleep(now, other, then=low)
    for _ in range(60):
        trace.resume(now, medium)
        trace.sleep(now + 0.9, medium, then=low)
        now += 0.91
    trace.resume(now, high, by=low)
    same(trace.explain("--tid", "10").verdicts, [("high", 94.6, "priority_inversion", "medium")])


main()
