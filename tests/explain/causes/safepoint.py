#!/usr/bin/env python3
"""HotSpot pauses its threads, and the stacks of its VM Thread tell what for."""

from recorded import CONDITION, Recording
from scenario import Thread, has, main, same, test

APP, VM = Thread("app", 10), Thread("VM Thread", 11, pid=10)
WORKER = Thread("GC Thread#0", 12, pid=10)
CALLERS = ("_ZN12VM_Operation8evaluateEv", "_ZN8VMThread3runEv")


def frames(*functions):
    return [f"libjvm.so:{function}" for function in (*functions, *CALLERS)]


def operation(name):
    return frames(f"_ZN{len(name) + 3}VM_{name}4doitEv")


def paused(stack, in_worker=False):
    trace = Recording(APP)
    trace.run(0, APP)
    trace.run(100, VM, 1)
    trace.run(100, WORKER, 2)
    trace.futex_wait(101, None, APP, CONDITION, 0x100)
    if in_worker:
        trace.futex_wait(101, 400, VM, CONDITION, 0x200, by=WORKER, cpu=1)
        trace.wait_stack(101, 400, VM, *stack)
    else:
        trace.samples(102, 400, VM, *stack)
    trace.resume(401, APP, VM)
    trace.call(None, 401, APP, "futex")
    return trace.explain()


@test
def another_operation():
    report = paused(operation("ThreadDump"))
    same(report.verdicts, [("app", 300, "safepoint", "VM Thread")])
    same(report.words()[0], "safepoint: it was paused for ThreadDump, by VM Thread (11)")


@test
def one_that_the_collectors_threads_carry_out():
    report = paused(operation("GC_HeapInspection"), in_worker=True)
    same(report.verdicts, [("app", 300, "safepoint", "GC Thread#0")])
    has(report.words()[0], "for GC_HeapInspection")


@test
def one_that_ends_in_a_call():
    report = paused(frames("_ZN7Threads8print_onEP12outputStreambbbb"))
    has(report.words()[0], "paused for Threads::print_on, by")


@test
def collections_keep_their_cause():
    for name in ("G1CollectFull", "G1PauseRemark", "ParallelGCFailedAllocation",
                 "GenCollectForAllocation", "ZOperation"):
        report = paused(operation(name), in_worker=True)
        same(report.verdicts, [("app", 300, "gc", "GC Thread#0")])
        has(report.words()[0], f"garbage collection: it was paused for {name}, by GC Thread#0")


@test
def near_miss_no_operation_on_the_stack():
    same(paused(["libjvm.so:_ZN8VMThread4loopEv"]).first("cause"), ["gc"])


main()
