#!/usr/bin/env python3
"""A thread runs late for its timer: each reason for that, steal included."""

from recorded import *

LOOP, OTHER = Thread("loop", 10, real_time(80)), Thread("other", 11)
BARE, VIRTUAL = note("hypervisor", 0, 0), note("hypervisor", 1, 1)
C6 = note("idle_state", 3, "C6", 900_000)
UNLOCK = ("_raw_spin_unlock_irqrestore", "slow_driver_poll")


def late(under=OTHER, fired=12, runs=None, facts=None, thread=LOOP, **options):
    """The timer is due at 10."""
    trace = Trace() if facts is None else Recording()
    if facts:
        trace.header += facts
    trace.run(0, thread)
    trace.timer(1, 10, fired, thread, **options)
    trace.sleep(1, thread, then=under)
    trace.run(runs or fired, thread)
    trace.sleep(5000, thread, then=under)
    return trace


def idle(facts, fired=12):
    trace = late(IDLE, fired, facts=facts)
    trace.interrupt_event(1.1, 0, "cpu_idle: state=3 cpu_id=0", "....")
    return trace


def stolen(trace, ms, cpu=0):
    trace.notes.append(note("steal", nanoseconds(0), nanoseconds(1000), cpu, ms * 10**6))
    return trace


def verdict(trace):
    return trace.explain("--tid", "10").first("cause", "verdict")


@test
def waking_from_idle_with_the_state():
    report = idle([BARE, C6]).explain()
    same(report.first("kind", "cause", "start_ns", "duration_ns"), ["timer", "late_timer", nanoseconds(10), 2e6])
    same(report.path, [("loop", "sleeping", 2, "CPU 0 waking from idle (C6)")])
    has(idle(None).told(), "loop (10, RT 80) ran 2.00 ms late for its timer")
    same(verdict(idle(None)), ["late_timer", "late timer: CPU 0 was slow to wake from idle (state 3)"])
    same(late(IDLE).explain().first("cause", "confidence"), ["late_timer", "guess"])


@test
def longer_than_the_state_takes_is_not_the_state():
    has(verdict(idle([BARE, C6], 13))[1], "went silent with interrupts enabled: the firmware had it")
    same(verdict(idle([VIRTUAL, C6], 13)), ["steal", "steal: the hypervisor was slow to wake CPU 0 from idle"])
    same(verdict(idle([VIRTUAL, C6]))[0], "late_timer")


@test
def disabled_interrupts_with_the_stack():
    report = late(facts=[VIRTUAL], stack=UNLOCK).explain("--tid", "10")
    same(report.verdicts, [("loop", 2, "late_timer", "other")])
    has(report.words()[0], "had interrupts disabled, under other (11)")
    has(report.words()[1], "found other in _raw_spin_unlock_irqrestore < slow_driver_poll")
    has(verdict(late(facts=[BARE]))[1], "had interrupts disabled")


@test
def user_mode_has_interrupts_enabled():
    same(verdict(late(facts=[VIRTUAL], stack=())), ["steal", "steal: the hypervisor took CPU 0 away"])
    has(verdict(late(facts=[BARE], stack=()))[1], "enabled: the firmware had it")
    has(verdict(late(stack=()))[1], "a hypervisor or the firmware")


@test
def the_kernels_count_of_steal():
    report = stolen(late(fired=40, facts=[VIRTUAL]), 30).explain("--tid", "10")
    same(report.verdicts, [("loop", 30, "steal", None)])
    has(report.words()[1], "counted 30.0 ms of steal")
    has(verdict(stolen(late(fired=40, facts=[VIRTUAL]), 30, cpu=1))[1], "had interrupts disabled")


@test
def one_or_the_other_where_nothing_tells():
    for trace in (late(), late(facts=[VIRTUAL]), late(fired=40, facts=[note("hypervisor", 1, 0)]),
                  late(facts=[VIRTUAL], stack=("memcpy",)), stolen(late(facts=[VIRTUAL]), 100),
                  stolen(late(fired=40, facts=[VIRTUAL], stack=UNLOCK), 30)):
        same(trace.explain("--tid", "10").first("cause", "confidence", "verdict"),
             ["late_timer", "guess", "late timer: CPU 0 went silent: disabled interrupts or steal, one or the other"])


@test
def steal_after_the_wakeup():
    for under, stack, expected in ((IDLE, None, "steal"), (OTHER, (), "steal"), (OTHER, ("memcpy",), "preempted")):
        same(verdict(stolen(late(under, 10, 25, [VIRTUAL], stack=stack), 20))[0], expected)
    same(verdict(late(OTHER, 10, 25, [VIRTUAL], stack=()))[0], "preempted")


@test
def interrupts_by_name():
    def ipi(trace):
        trace.interrupt_event(9, 0, "call_function_single_entry: vector=251")
        trace.interrupt_event(11.999, 0, "call_function_single_exit: vector=251")

    for plant, words in ((lambda trace: trace.irq(9, 11.999), "interrupt eth0"),
                         (lambda trace: trace.softirq(9, 11.999), "softirq NET_RX"),
                         (ipi, "IPI call_function_single"),
                         (lambda trace: trace.interrupt_event(11.999, 0, "nmi_handler: ghes_notify_nmi() delta_ns: 3000000 handled: 1"),
                          "NMI ghes_notify_nmi")):
        trace = late()
        plant(trace)
        same(verdict(trace), ["irq", f"interrupts: CPU 0 was busy with {words}"])


@test
def code_that_cannot_be_preempted_with_its_stack():
    report = late(fired=10, runs=18, stack=("zap_pte_range", "exit_mmap")).explain("--tid", "10")
    same((report.verdicts, report.first("kind", "confidence")), ([("loop", 8, "preempted", "other")], ["timer", "observed"]))
    has(report.words()[0], "to other (11), which was in kernel code that cannot be preempted")
    has(report.words()[1], "found other in zap_pte_range < exit_mmap")
    same(late(fired=10, runs=18).explain("--tid", "10").first("confidence"), ["inferred"])
    lacks(verdict(late(fired=10, runs=18, stack=()))[1], "kernel code")


@test
def a_timer_that_expires_in_a_softirq_waits_for_whoever_has_the_cpu():
    same(late(Thread("hog", 11, real_time(90)), flags="..s1").explain("--tid", "10").verdicts, [("loop", 2, "preempted", "hog")])


@test
def an_ordinary_threads_timer_counts_if_it_adds_much():
    app = Thread("app", 10)
    same(late(fired=11, runs=30, thread=app).explain("--tid", "10").first("kind", "duration_ns"), ["wait", 19e6])
    same(late(fired=25, runs=30, thread=app).explain("--tid", "10").first("kind", "duration_ns"), ["timer", 20e6])


@test
def at_a_time_before_the_expiry_the_sleep_is_meant():
    same(late().explain("--tid", "10", "--at", "100.011").first("kind"), ["timer"])
    same(late().explain("--tid", "10", "--at", "100.005").first("kind", "duration_ns"), ["wait", 11e6])


main()
