#!/usr/bin/env python3
"""No cause claims the time."""

from scenario import *

APP, OTHER = Thread("app", 10), Thread("other", 11)


def blocked(stack=None):
    trace = Trace()
    trace.run(0, APP)
    trace.block(1, APP, stack)
    return trace


@test
def hit_a_sleep_that_an_interrupt_ends():
    trace = blocked()
    trace.resume(31, APP)
    report = trace.explain()
    same(report.verdicts, [("app", 30, "unknown", None)])
    same(report.words(), ["unknown: the trace does not say", "observed: 100% of the stall",
                          "record with the stacks profile to see where it slept"])


@test
def the_stack_says_where():
    trace = blocked("rpc_wait_bit_killable")
    trace.resume(31, APP)
    verdict, _, advice = trace.explain().words()
    same(verdict, "no other thread is involved: waiting for the file server")
    same(advice, "lrec analyze sleep --stacks --tid 10")


@test
def a_cpu_that_is_slow_to_wake():
    trace = Trace()
    trace.run(0, APP)
    trace.sleep(1, APP)
    trace.wake(10, APP)
    trace.run(20, APP)
    report = trace.explain()
    same(report.path, [("app", "runnable", 10, "CPU 0 idle")])
    same(report.words()[::2], ["unknown: CPU 0 stayed idle after the wakeup",
                               "look for a deep idle state, a busy hypervisor or a CPU quota"])


@test
def a_spans_own_work():
    trace = Trace()
    trace.run(0, APP)
    trace.span(1, 21, APP)
    same(trace.explain("--span", "work").words()[::2],
         ["busy: its thread's own work", "to see what app runs, record its code: lrec why -p 10"])


@test
def a_waker_from_before_the_trace_knew_it():
    for lost, advice in ((False, "start recording earlier"), (True, "a larger -b helps")):
        trace = blocked()
        trace.run(30, OTHER, 1)
        trace.resume(31, APP, by=OTHER)
        if lost:
            trace.end(35, cpu=1)
            trace.lose(40, 1)
            trace.end(40, cpu=1)
        report = trace.explain()
        same(report.path[0], ("other", "unknown", 29, "the trace does not say; awaited by app"))
        has(report.words()[2], advice)


@test
def a_waker_whose_switch_is_missing():
    trace = blocked()
    trace.run(0, Thread("third", 12), 1)
    trace.running_unseen(OTHER, 1, 30)
    trace.resume(31, APP, by=OTHER)
    trace.sleep(32, OTHER)
    has(trace.explain().words()[2], "left switches out")


@test
def near_miss_most_of_the_time_has_a_cause():
    for known, expected in ((15, ("unknown", None)), (15.001, ("waiting_on_task", "other"))):
        trace = blocked()
        trace.run(31 - known, OTHER, 1)
        trace.resume(31, APP, by=OTHER)
        same(trace.explain().verdicts, [("app", 30, *expected)])


@test
def unfinished():
    trace = blocked()
    trace.end(900)
    same(trace.explain().path, [("app", "blocked", 899, "no stack, no wakeup seen")])
    has(trace.told(), "app (10) blocked at least 899 ms")


main()
