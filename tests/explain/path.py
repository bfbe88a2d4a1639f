#!/usr/bin/env python3
"""The critical path, and how it is shown."""

from scenario import *

APP, PEER, HOG = Thread("app", 10), Thread("peer", 11), Thread("hog", 12)


def asked(trace, at="100.015"):
    return trace.explain("--tid", "10", "--at", at)


@test
def what_ended_a_sleep():
    def ended(wake, stack=PIPE):
        trace = Trace()
        trace.run(0, APP)
        trace.sleep(10, APP, stack, then=PEER)
        wake(trace)
        trace.run(21, APP)
        return asked(trace).path[0][3]

    def within(entry, flags="d.h3"):
        return lambda trace: (trace.interrupt_event(19.99, 0, entry, flags), trace.wake(20, APP, flags=flags))

    same(ended(lambda trace: trace.wake(20, APP)), "reading a pipe, woken by an interrupt")
    same(ended(within("irq_handler_entry: irq=31 name=eth0")), "reading a pipe, woken by interrupt 31")
    same(ended(within("local_timer_entry: vector=236")), "reading a pipe, woken by a timer")
    same(ended(within("softirq_entry: vec=3 [action=NET_RX]", "..s1")), "reading a pipe, woken by softirq NET_RX")
    same(ended(lambda trace: trace.wake(20, APP, by=PEER)), "on CPU 0; awaited by app")
    # The thread that runs a timer for another is not what that one waited for.
    same(ended(lambda trace: trace.wake(20, APP, by=PEER), TIMER), "sleeping on a timer")
    same(ended(lambda trace: trace.wake(20, APP), TIMER), "sleeping on a timer")


@test
def before_a_thread_was_born_the_path_is_its_creators():
    trace, child = Trace(), Thread("child", 13)
    trace.run(0, APP)
    trace.run(0, PEER, 1)
    trace.block(10, APP)
    trace.create(35, child, by=PEER)
    trace.run(35, child, 2)
    trace.resume(40, APP, by=child)
    same(trace.explain().path, [("peer", "running", 25, "on CPU 1; awaited by child < app"),
                                ("child", "running", 5, "on CPU 2; awaited by app")])
    has(trace.told(), "25.0 ms  child not yet started by peer (11)\n")


@test
def a_wakers_id_that_is_used_again_leads_nowhere():
    trace, heir = Trace(), Thread("heir", 11)
    trace.run(0, APP)
    trace.run(0, PEER, 1)
    trace.run(0, HOG, 2)
    trace.block(10, APP)
    trace.resume(40, APP, by=PEER)
    trace.exit(40.1, PEER)
    trace.create(40.2, heir, by=HOG)
    same(trace.explain().path, [("app", "blocked", 30, "no stack")])


@test
def a_chain_is_followed_through_256_threads():
    trace = Trace()
    threads = [Thread(f"t{number}", 100 + number) for number in range(300)]
    trace.run(0, threads[0])
    for number, (thread, following) in enumerate(zip(threads, threads[1:])):
        trace.block(1 + number / 1e6, thread, then=following)
        trace.wake(100 - number / 1e6, thread, by=following)
        trace.sleep(100 - number / 1e6, following, then=thread)
    same(trace.explain("--tid", "100").verdicts, [("t0", 99, "waiting_on_task", "t256")])


def with_many_steps(step):
    trace = Trace()
    trace.run(0, APP)
    trace.run(0, PEER, 1)
    trace.block(10, APP)
    for number in range(1000):
        step(trace, 10 + number * 0.4)
    trace.resume(2010, APP, by=PEER)
    return trace


@test
def past_a_limit_short_steps_are_added_up_but_long_ones_stay():
    def naps(trace, now):
        trace.sleep(now + 0.1, PEER, TIMER)
        trace.resume(now + 0.2, PEER, cpu=1)

    report = with_many_steps(naps).explain()
    same(report.verdicts, [("app", 2000, "waiting_on_task", "peer")])
    assert len(report.path) < 600
    same(round(sum(step[2] for step in report.path if step[1] == "sleeping"), 3), 100)
    has(report.path[-2][3], "sleeping on a timer; the sum of ")
    same([report.path[-1][2], report.path[-1][3].split(";")[0]], [1600.2, "on CPU 1"])
    assert len(with_many_steps(lambda trace, now: trace.irq(now, now + 0.15, cpu=1)).explain().path) <= 1025


@test
def a_wait_is_split_by_up_to_64_turns():
    for turns, segments in ((64, 64), (65, 1)):
        trace = Trace()
        trace.run(0, APP)
        for turn in range(turns):
            trace.run(10 + turn * 0.2, (PEER, HOG)[turn % 2])
        trace.run(10 + turns * 0.2, APP)
        same(len(asked(trace).path), segments)


@test
def a_long_wait_that_is_mostly_idle_names_nobody():
    for busy, detail in ((0.06, "passed over; CPU 0 idle"), (0.07, "passed over; CPU 0 held by many, such as hog (12)")):
        trace = Trace()
        trace.run(0, APP)
        trace.run(10, IDLE)
        for turn in range(100):
            trace.resume(10 + turn * 0.2, HOG)
            trace.sleep(10 + turn * 0.2 + busy, HOG)
        trace.run(30, APP)
        same(asked(trace).path, [("app", "runnable", 20, detail)])


def migrated(left, got, preempted=False):
    """It waits from 10 to 20 ms. LEFT and GOT are who is on its old CPU and its new one, and until when."""
    trace = Trace()
    trace.run(0, APP)
    trace.sleep(10 if preempted else 5, APP, then=left[0], state="R" if preempted else "S")
    trace.run(0, got[0], 1)
    if not preempted:
        trace.wake(10, APP)
    for thread, until in (left, got):
        if until:
            trace.sleep(until, thread)
    trace.run(20, APP, 1)
    return {row["cpu"] for row in asked(trace).tables["segments"]}


@test
def a_thread_that_moved_was_queued_on_the_busier_cpu():
    same(migrated((HOG, None), (PEER, 12)), {0})
    same(migrated((HOG, 12), (PEER, None)), {1})
    same(migrated((Thread("hog", 12, 100), 12), (PEER, None)), {1})


@test
def between_two_busy_ones_the_higher_priority_decides():
    same(migrated((Thread("hog", 12, 100), 19.5), (PEER, None)), {0})
    same(migrated((HOG, None), (Thread("peer", 11, 100), 19.5)), {1})


@test
def a_preempted_thread_stays_where_it_was_even_beside_an_idle_cpu():
    same(migrated((HOG, None), (Thread("peer", 11, 100), None), preempted=True), {0})
    same(migrated((HOG, 12), (PEER, None), preempted=True), {0})


@test
def a_running_thread_that_the_kernel_moved_is_queued_where_it_was_taken():
    stopper = Thread("migration/0", 16, 0)
    same(migrated((stopper, 10.1), (PEER, None), preempted=True), {1})
    same(migrated((stopper, 19.5), (PEER, None)), {0})


@test
def a_thread_that_has_never_run_waits_where_it_was_woken():
    trace = Trace()
    trace.run(0, HOG, 1)
    trace.wake(10, APP, cpu=1)
    trace.end(30)
    same(trace.explain().path, [("app", "runnable", 20, "CPU 1 held by hog (12)")])


@test
def time_before_a_cpu_was_seen_is_unknown():
    trace = Trace()
    trace.wake(10, APP)
    trace.running_unseen(PEER, 1)
    trace.run(16, HOG, 1)
    trace.sleep(20, HOG, then=APP)
    same(asked(trace).path, [("app", "runnable", 6, "the trace does not say"),
                             ("app", "runnable", 4, "CPU 1 held by hog (12)")])


def branching():
    trace = Trace()
    trace.run(0, APP)
    trace.run(0, PEER, 1)
    trace.block(10, APP, KERNEL_MUTEX)
    for start in (20, 40):
        trace.resume(start, HOG, cpu=1)
        trace.sleep(start + 5, HOG, then=PEER)
    trace.sleep(60, PEER, TIMER)
    trace.resume(60.5, PEER, cpu=1)
    trace.sleep(70, PEER, PIPE)
    trace.resume(72, PEER, cpu=2)
    trace.resume(110, APP, by=PEER)
    return trace


@test
def the_tree_adds_up_like_segments_and_leaves_out_noise():
    has(branching().told("--tid", "10", "--relative"), """#1 app (10) blocked 100 ms at 0.010000
   lock: held by peer (11)
    100 ms  blocked: kernel mutex in __mutex_lock, woken by peer (11)
     49.5 ms  peer running on CPU 1
     38.0 ms  peer running on CPU 2
     10.0 ms  peer runnable: CPU 1 held by hog (12)
     2.00 ms  peer sleeping: reading a pipe, woken by an interrupt
   observed: 100% of the stall; inferred: that the thread that ended the wait held the lock
""")


@test
def the_summary_tells_three_stalls_and_explain_ten():
    trace = Trace()
    for number in range(12):
        thread = Thread(f"t{number}", 100 + number)
        trace.run(number, thread)
        trace.block(number, thread)
    trace.end(100)
    for arguments, told in ((["summary"], 3), (["explain"], 10), (["explain", "--limit", "2"], 2)):
        has(trace.output(*arguments), f"... and {12 - told} more kinds of stall")
        has(trace.output(*arguments), f"\n\n#{told} ")
        lacks(trace.output(*arguments), f"#{told + 1} ")
    has(trace.told("--limit", "0"), "#12 ")
    lacks(trace.told("--limit", "0"), "more kinds")


@test
def the_report_says_which_events_would_tell_more():
    trace = Trace()
    trace.run(0, APP)
    has(" ".join(trace.told().split()), "This trace has no wakeups (who waited for whom), stacks (why threads "
        "slept), block events (who used the disk), interrupts. To learn more: lrec record -P "
        "sched,stacks,irq,block")
    trace = branching()
    trace.irq(1, 1.01)
    trace.request(2, 3, APP)
    lacks(trace.told(), "This trace has no")


main()
