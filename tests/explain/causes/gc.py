#!/usr/bin/env python3
"""Threads wait for a garbage collector's."""

from recorded import *

APP, VM, COLLECTOR = Thread("app", 10), Thread("VM Thread", 11, pid=10), Thread("GC Thread#0", 12, pid=10)


def collect(trace, victim, start, end, collector=COLLECTOR, since=None, vm=VM):
    trace.run(start, vm, 1)
    trace.run(start, collector, 2)
    trace.futex_wait(since or start + 1, None, victim, CONDITION, 0x100)
    trace.futex_wait(start + 1, end - 1, vm, CONDITION, 0x200, by=collector, cpu=1)
    trace.resume(end, victim, vm)
    trace.call(None, end, victim, "futex")


def paused(**scene):
    trace = Recording(APP)
    trace.run(0, APP)
    collect(trace, APP, 100, 401, **scene)
    return trace


@test
def hit_whatever_the_futex_arguments():
    report = paused().explain()
    same(report.verdicts, [("app", 300, "gc", "GC Thread#0")])
    same(report.words()[0], "garbage collection: it was paused by GC Thread#0 (12), VM Thread (11)")
    has(report.words()[1], "inferred: a collection, from the threads' names")


@test
def in_a_request():
    trace, socket = warm_server(APP)
    trace.receive(100, APP, socket)
    collect(trace, APP, 100, 401)
    trace.answer(402, APP, socket)
    same(trace.explain().verdicts, [("app", 302, "gc", "GC Thread#0")])


@test
def the_vm_thread_alone_may_be_another_safepoint():
    trace = Recording(APP)
    trace.run(0, APP)
    trace.run(0, VM, 1)
    trace.futex_wait(1, 300, APP, CONDITION, by=VM)
    has(trace.explain().words()[1], "it also runs other safepoints")


@test
def near_miss_other_threads():
    same(paused(collector=Thread("worker", 12, pid=10), vm=Thread("VM Tools", 11, pid=10)).explain().verdicts, [])


@test
def near_miss_a_thread_that_was_idle_before_the_pause():
    same(paused(since=50).explain().verdicts, [])


@test
def unfinished_is_not_known_to_be_one():
    trace = Recording(APP)
    trace.run(0, APP)
    trace.run(0, VM, 1)
    trace.futex_wait(1, None, APP, CONDITION)
    trace.end(500)
    same(trace.explain().verdicts, [])


@test
def near_misses_a_like_name_and_a_collector_that_sleeps():
    same(paused(collector=Thread("GC Thread", 12, pid=10), vm=Thread("Vacuum", 11, pid=10)).explain().verdicts, [])
    trace, socket = warm_server(APP)
    trace.run(0, VM, 1)
    trace.sleep(1, VM, TIMER)
    trace.receive(100, APP, socket)
    trace.resume(400, VM, cpu=1)
    trace.futex_wait(101, 401, APP, CONDITION, by=VM)
    trace.answer(402, APP, socket)
    same(trace.explain().first("cause"), ["lock"])


@test
def a_request_may_span_several_pauses():
    for pauses in 1, 3:
        trace, socket = warm_server(APP)
        trace.run(0, VM, 1)
        trace.receive(100, APP, socket)
        for start in range(101, 100 * pauses + 2, 100):
            trace.futex_wait(start, start + 99, APP, CONDITION, by=VM)
        trace.answer(100 * pauses + 100, APP, socket)
        same("paused several times" in trace.explain().words()[0], pauses > 1)


main()
