#!/usr/bin/env python3
"""A thread is runnable, but the scheduler passes it over."""

from recorded import *

APP, HOG = Thread("app", 10), Thread("hog", 11)


def displaced(by=IDLE, ms=80, app=APP, trace=None):
    trace = trace or Trace()
    trace.run(0, app)
    trace.sleep(1, app)
    trace.resume(80, app)
    trace.run(100, by)
    trace.sleep(100 + ms, by, then=app, state="S" if by.tid else "R")
    return trace


def cause(trace):
    return trace.explain("--tid", "10").verdicts[0][2]


@test
def hit():
    report = displaced().explain()
    same(report.verdicts, [("app", 80, "throttled", None)])
    same(report.path, [("app", "runnable", 80, "passed over; CPU 0 idle")])
    same(report.words(), ["throttled: it was runnable, but the scheduler would not run it",
                          "observed: 100% of the stall; inferred: a limit, since the CPU was idle meanwhile",
                          "check cpu.max and nr_throttled in cpu.stat of its cgroup"])


@test
def near_miss_a_moment_of_idling_is_the_scheduler_balancing():
    for idle, expected in ((0.49, "preempted"), (0.5, "throttled")):
        trace = displaced(HOG, 10)
        trace.sleep(101, HOG)
        trace.resume(101 + idle, HOG)
        same(cause(trace), expected)


@test
def near_miss_an_idle_cpu_that_is_slow_to_wake():
    for ms, expected in ((19.9, "unknown"), (20, "throttled")):
        trace = Trace()
        trace.run(0, APP)
        trace.sleep(1, APP)
        trace.wake(10, APP)
        trace.run(10 + ms, APP)
        same(cause(trace), expected)


def in_cgroup(before, after, by=HOG, ms=80, hog_cgroup="/"):
    """BEFORE and AFTER are (has a quota, times throttled) of its parent, or () if it is not listed."""
    trace = Recording()
    trace.know(APP, cgroup="/shop/web")
    trace.know(HOG, cgroup=hog_cgroup)
    trace.notes += [note("cgroups", 0), note("quota", "/batch", 1, 0)] + [note("quota", "/shop", *before)] * bool(before)
    if after is not None:
        trace.scan(200, ("cgroups", 0), ("quota", "/batch", 1, 9), *[("quota", "/shop", *after)] * bool(after))
    return displaced(by, ms, trace=trace)


@test
def a_long_wait_in_a_cgroup_that_was_throttled():
    for before, after in (((1, 3), (1, 4)), ((), (0, 1)), ((1, 0), None)):
        report = in_cgroup(before, after).explain()
        same(report.first("cause", "resource", "next_step"), ["throttled", "/shop", "raise cpu.max of /shop"])
    same(report.path, [("app", "runnable", 80, "passed over; CPU 0 held by hog (11)")])
    same(cause(in_cgroup((1, 3), (1, 4), IDLE, 5)), "throttled")


@test
def near_misses_no_evidence_of_a_quota():
    for trace in (displaced(HOG), in_cgroup((1, 3), (1, 3)), in_cgroup((0, 3), None), in_cgroup((), ()),
                  in_cgroup((1, 3), (1, 4), ms=19), in_cgroup((1, 3), (1, 4), hog_cgroup="/shop/db")):
        same(cause(trace), "preempted")


@test
def an_idle_cpu_is_no_evidence_where_there_is_known_to_be_no_quota():
    trace = in_cgroup((), (), IDLE)
    same(cause(trace), "unknown")
    trace.fire(0.5, APP, "cgroup_mkdir", path="/new")
    same(cause(trace), "throttled")


@test
def a_real_time_thread_that_gives_way_to_an_ordinary_one():
    report = displaced(HOG, 10, app=Thread("app", 10, real_time(10))).explain()
    same(report.verdicts, [("app", 10, "throttled", None)])
    same(report.words()[2], "check kernel.sched_rt_runtime_us and the cgroup's real-time budget")


@test
def time_lost_to_a_higher_real_time_priority_is_still_preemption():
    for prio, expected in ((real_time(10), "preempted"), (100, "throttled")):
        trace, hog = displaced(), Thread("hog", 11, prio)
        trace.resume(110, hog)
        trace.sleep(170, hog)
        same(cause(trace), expected)


@test
def a_real_time_equal_in_a_throttled_wait_is_a_part_of_it():
    trace, hog = displaced(app=Thread("app", 10, 50)), Thread("hog", 11, 50)
    trace.resume(110, hog)
    trace.sleep(170, hog)
    same(cause(trace), "throttled")


def deadline(stack, by=HOG):
    trace, thread = Trace(), Thread("app", 10, -1)
    trace.run(0, thread)
    trace.sleep(2, thread, stack, by, "R")
    trace.run(10, thread)
    return trace


@test
def a_deadline_thread_yields_or_uses_up_its_runtime():
    for by in (HOG, IDLE):
        same(deadline("do_sched_yield", by).explain("--tid", "10").verdicts, [])
        report = deadline("irqentry_exit", by).explain("--tid", "10")
        same(report.first("verdict", "confidence"), ["throttled: it used up its runtime", "inferred"])
        lacks(report.words()[2], "sched_rt_runtime_us")
    same(deadline(None).explain("--tid", "10").first("verdict", "confidence"),
         ["throttled: it used up its runtime, or yielded", "guess"])
    same(cause(deadline("irqentry_exit", Thread("hog", 11, -1))), "preempted")
    by_call = deadline(None)
    by_call.call(1.9, 10.1, Thread("app", 10, -1), "sched_yield")
    same(by_call.explain("--tid", "10").verdicts, [])


@test
def the_fair_server_from_linux_6_12_on():
    for kernel, by, advice in (("6.12.0-9-rt", HOG, "fair_server/cpu0"), ("7.3.0", HOG, "fair_server/cpu0"),
                               ("6.9.12", HOG, "sched_rt_runtime_us"), ("6.12.0", IDLE, "sched_rt_runtime_us")):
        trace = Recording()
        trace.header.append(note("machine", "host", kernel, "x86_64", "little", 8))
        has(displaced(by, 50, Thread("app", 10, real_time(10)), trace).explain("--tid", "10").words()[2], advice)


@test
def unfinished():
    trace = Trace()
    trace.run(0, APP)
    trace.run(20, IDLE)
    trace.end(100)
    same(trace.explain().verdicts, [("app", 80, "throttled", None)])


main()
