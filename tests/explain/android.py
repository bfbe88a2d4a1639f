#!/usr/bin/env python3
"""An app's frames, and what Android's own events add to a verdict."""

from scenario import *

UI, RENDER = Thread("app", 10), Thread("RenderThread", 11, pid=10)
WORKER, SERVER, FLINGER = Thread("worker", 12, pid=10), Thread("Binder:50_1", 51, pid=50), Thread("surfaceflinger", 60, 98)
FRAME = "Choreographer#doFrame"


def span(trace, start, end, thread, name):
    pid = thread.pid or thread.tid
    trace.event(start, thread, f"tracing_mark_write: B|{pid}|{name}")
    trace.event(end, thread, f"tracing_mark_write: E|{pid}")


def app(ms, name=FRAME, period=None):
    """One frame, from 100 ms on."""
    trace = Trace()
    trace.run(0, UI)
    trace.run(0, FLINGER, 3)
    for tick in range(5 if period else 0):
        trace.event(tick * period, FLINGER, f"tracing_mark_write: C|60|VSYNC-app|{tick % 2}")
    span(trace, 100, 100 + ms, UI, name)
    trace.end(300)
    return trace


@test
def a_frame_is_slow_when_it_outlasts_the_displays_period():
    same(app(16).explain().verdicts, [])
    report = app(17).explain()
    same(report.verdicts, [("app", 17, "busy", "app")])
    same(report.first("kind"), ["frame"])
    same(app(9, period=8).explain().verdicts, [("app", 9, "busy", "app")])
    has(app(9, period=8).explain().words()[1], "a frame has 8.00 ms")
    same(app(30, period=33).explain().verdicts, [])
    same(len(app(17, FRAME + " 1234").explain().stalls), 1)
    same(app(17, FRAME + " - resynced to 5").explain().verdicts, [])
    same(app(2).explain("--min", "1ms").first("kind"), ["frame"])


@test
def a_frame_goes_on_until_it_is_drawn():
    trace = app(5)
    trace.run(0, RENDER, 1)
    span(trace, 104, 130, RENDER, "DrawFrames 7")
    span(trace, 106, 129, RENDER, "flush commands")
    report = trace.explain()
    same(report.verdicts, [("app", 30, "busy", "RenderThread")])
    same([step[:3] for step in report.path], [("app", "running", 5), ("RenderThread", "running", 25)])
    same(report.first("spans"), ["DrawFrames 7 > flush commands"])


@test
def drawing_that_no_frame_began_is_no_part_of_one():
    trace = app(5)
    trace.run(0, RENDER, 1)
    span(trace, 99, 130, RENDER, "DrawFrame")
    same(trace.explain().verdicts, [])


def sleeps_in(trace, start, name, irq="arch_timer"):
    span(trace, start + 1, start + 29, UI, "input")
    span(trace, start + 2, start + 28, UI, name)
    trace.sleep(start + 3, UI)
    trace.interrupt_event(start + 27, 0, f"irq_handler_entry: irq=4 name={irq}")
    trace.resume(start + 27, UI)
    trace.interrupt_event(start + 27, 0, "irq_handler_exit: irq=4 ret=handled")
    return trace


@test
def the_spans_say_where_it_slept_and_the_interrupt_on_what():
    report = sleeps_in(app(30), 100, "obtainView").explain()
    same(report.first("cause", "spans", "verdict", "next_step"),
         ["busy", "input > obtainView", "busy: its thread slept on a timer", "find the sleep or the timeout in obtainView"])
    report = sleeps_in(app(30), 100, "obtainView", "mmc0").explain()
    same(report.first("cause"), ["unknown"])
    lacks(report.words()[2] + str(report.document["remarks"]), "lrec record")


@test
def frames_are_alike_if_their_spans_differ_only_in_numbers():
    for second, rows in ("row 2", 1), ("inflate", 2):
        trace = sleeps_in(app(30), 100, "row 1")
        span(trace, 200, 230, UI, FRAME)
        report = sleeps_in(trace, 200, second).explain()
        same([len(report.stalls), report.first("out_of")], [rows, [2]])


@test
def spans_are_named_on_any_platform():
    trace = Trace()
    trace.run(0, UI)
    trace.event(1, UI, "tracing_mark_write: B|10|never ended")
    span(trace, 2, 60, UI, "save")
    trace.block(3, UI, DISK)
    trace.resume(50, UI)
    same(trace.explain().first("cause", "spans"), ["block_io", "never ended > save"])
    has(trace.told(), "inside          never ended > save")


def binder(flags=0x10):
    """The worker is the one that wakes it."""
    trace = app(30)
    trace.run(0, SERVER, 1)
    trace.run(0, Thread("other", 70), 2)
    trace.event(101, UI, f"binder_transaction: transaction=5 dest_node=1 dest_proc=50 dest_thread=0 reply=0 flags={flags:#x} code=0x1")
    trace.sleep(102, UI)
    trace.event(103, SERVER, "binder_transaction_received: transaction=5")
    trace.event(128, SERVER, "binder_transaction: transaction=6 dest_node=0 dest_proc=10 dest_thread=10 reply=1 flags=0x0 code=0x0")
    trace.resume(128, UI, Thread("other", 70))
    return trace.explain()


@test
def a_binder_call_leads_to_the_thread_that_received_it():
    same(binder().verdicts, [("app", 30, "waiting_on_task", "Binder:50_1")])
    has(binder().words()[0], "in a binder call")
    same(binder(flags=0x11).first("culprit_comm"), ["other"])


def waits_for_worker(name=None, runs_at=128):
    trace = app(runs_at - 98)
    trace.run(0, WORKER, 1)
    if name:
        span(trace, 101, runs_at + 1, UI, name)
    trace.sleep(102, UI, then=Thread("hog", 80, real_time(50)))
    trace.wake(128, UI, WORKER)
    trace.run(runs_at, UI)
    return trace.explain()


@test
def a_lock_takes_a_marker():
    same(waits_for_worker().first("cause"), ["waiting_on_task"])
    monitor = "monitor contention with owner worker (12) at void a.B.c(int)(B.java:5) waiters=0 blocking from void a.B.d()(B.java:9)"
    report = waits_for_worker(monitor)
    same(report.verdicts[0], ("app", 30, "lock", "worker"))
    same(report.first("resource", "confidence"), ["a monitor taken at B.java:5", "observed"])
    same(waits_for_worker("Lock contention on thread list lock (owner tid: 12)").first("cause", "resource"), ["lock", "thread list lock"])
    same(waits_for_worker(monitor, runs_at=170).first("cause", "culprit_comm"), ["preempted", "hog"])


@test
def a_collection_is_known_by_its_marker():
    report = waits_for_worker("GC: Wait For Completion Alloc")
    same(report.first("cause", "verdict"), ["gc", "garbage collection: it was waiting for a collection"])
    lacks(report.words()[2], "JVM")


@test
def an_app_is_not_told_to_outrank_the_system():
    trace = app(30)
    trace.sleep(50, FLINGER)
    trace.resume(101, FLINGER)
    trace.sleep(129, FLINGER, then=UI)
    report = trace.explain()
    same(report.verdicts, [("app", 30, "preempted", "surfaceflinger")])
    lacks(report.words()[2], "raise")


@test
def a_slow_clock_is_mentioned():
    for khz, words in (300000, ", at 300 MHz where CPUs reach 2400"), (2000000, ""):
        trace = app(30)
        trace.event(1, UI, "cpu_frequency: state=2400000 cpu_id=0")
        trace.event(2, UI, f"cpu_frequency: state={khz} cpu_id=0")
        trace.event(131, UI, "cpu_frequency: state=2400000 cpu_id=0")
        same(trace.explain().words()[0], "busy: its thread's own work" + words)


@test
def a_blocked_reason_counts_before_or_after_the_wakeup():
    for told_at in 139, 141:
        for fields, cause, reason in ("iowait=1 caller=f2fs_x+0x4c/0x90", "block_io", "waiting for I/O"), ("iowait=0 caller=rpmh_write+0x1/0x2", "unknown", "[rpmh_write]"):
            trace = Trace()
            trace.run(0, UI)
            trace.block(100, UI)
            trace.interrupt_event(told_at, 0, f"sched_blocked_reason: pid=10 {fields}")
            trace.wake(140, UI)
            trace.run(142, UI)
            same(trace.explain().first("cause"), [cause])
            has(trace.output("sleep"), reason)


@test
def frames_come_first_and_leisurely_waits_not_at_all():
    trace = app(17)
    trace.run(0, WORKER, 1)
    trace.block(1, WORKER)
    trace.resume(200, WORKER, cpu=1)
    trace.run(0, RENDER, 2)
    trace.sleep(10, RENDER)
    trace.resume(50, RENDER, cpu=2)
    trace.sleep(201, RENDER)
    trace.resume(290, RENDER, WORKER, cpu=2)
    same([row[:2] for row in trace.explain().verdicts], [("app", 17), ("worker", 199)])
    same(trace.explain("--comm", "RenderThread").first("cause"), ["waiting_on_task"])


@test
def a_pages_process_dump_gives_pids_and_parents():
    trace = Trace()
    trace.resume(1, Thread("RenderThread", 11, pid=None))
    page = ("<!DOCTYPE html>\n<script class=\"trace-data\">\nPROCESS DUMP\nUSER PID PPID VSZ RSS WCHAN PC S NAME COMM\n"
            "root 5 1 0 0 0 0 S zygote main\nu0_a1 10 5 0 0 0 0 S an.app app\nUSER PID TID CMD\nu0_a1 10 11 RenderThread\n"
            f"u0_a1 10 13 never runs\n</script>\n<script class=\"trace-data\">\n{trace.text()}</script>\n")
    trace.text = lambda: page
    for options in ("--pid", "10"), ("--tree", "5"):
        has(trace.output("wakeup", *options), "RenderThread")
    lacks(trace.output("cpu"), "never")


main()
