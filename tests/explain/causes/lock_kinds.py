#!/usr/bin/env python3
"""Locks other than a plain mutex with one waiter: timed, for readers, an interpreter's, a row's, a file's."""

from recorded import *

APP, HOLDER, THIRD = Thread("app", 10), Thread("holder", 11, pid=10), Thread("third", 12, pid=10)
OTHER, FEEDER = Thread("other", 20), Thread("feeder", 21)


def threads(*others):
    trace = Recording(APP)
    for cpu, thread in enumerate((APP, *others)):
        trace.run(0, thread, cpu)
    return trace


def sleeping_holder(trace, end=399):
    trace.sleep(50, HOLDER, TIMER)
    trace.resume(end, HOLDER, cpu=1)
    return trace


@test
def a_readers_and_writers_lock_and_a_timed_one():
    for kind, timeout in ((WRITE_LOCKED, 0), (TIMED_LOCK, 0), (TIMED_LOCK, 1)):
        trace = sleeping_holder(threads(HOLDER))
        trace.futex_wait(100, 400, APP, kind, timeout=timeout, by=HOLDER)
        same([(*row, trace.explain().first("occurrences")[0]) for row in trace.explain().verdicts], [("app", 300, "lock", "holder", 1)])


@test
def near_miss_a_barrier_that_is_at_a_locks_value():
    for earlier_round in (True, False):
        trace = sleeping_holder(threads(HOLDER))
        if earlier_round:
            trace.futex_wait(1, 2, APP, (0x80, 0), by=HOLDER)
        else:
            trace.futex_wake(400, HOLDER, count=2**31 - 1)
        trace.futex_wait(100, 400, APP, by=HOLDER)
        same(trace.explain().verdicts, [])


@test
def near_miss_a_counter_of_another_library():
    trace = sleeping_holder(threads(HOLDER))
    trace.futex_wait(100, 400, APP, (0x89, 3), by=HOLDER)
    same(trace.explain().verdicts, [])


@test
def near_miss_joining_a_thread_whose_id_is_a_locks_value():
    for tid in (2, 3):
        trace = threads(HOLDER)
        trace.futex_wait(100, None, APP, (0x109, tid))
        trace.end(2000)
        same(trace.explain().verdicts, [])


def retrying(trace, kind, step, pause=0, end=400, by=HOLDER):
    for number, ms in enumerate(range(100, end - step, step + pause)):
        trace.futex_wait(ms, ms + step, APP, kind, 0x7f00 + 4 * (number % 2), 1, ETIMEDOUT)
    if by:
        trace.futex_wait(end - step, end, APP, kind, timeout=1, by=by)
    return trace


@test
def retries_of_a_timed_lock_are_one_wait():
    same(retrying(sleeping_holder(threads(HOLDER)), TIMED_LOCK, 50).explain().verdicts, [("app", 300, "lock", "holder")])
    same(retrying(threads(HOLDER), TIMED_LOCK, 44, pause=6, by=None).explain().first("duration_ns", "occurrences"), [44e6, 6])


@test
def also_if_it_gives_up_or_has_not_ended():
    for end, kind in ((1000, "wait"), (351, "hang")):
        trace = retrying(threads(HOLDER), TIMED_LOCK, 50, by=None)
        trace.end(end)
        same(trace.explain().first("duration_ns", "cause", "kind"), [250e6, "lock", kind])
    trace = threads()
    trace.futex_wait(100, None, APP, TIMED_LOCK, timeout=1)
    trace.end(500)
    same([(row["duration_ns"], row["kind"], row["occurrences"]) for row in trace.explain().stalls], [(400e6, "hang", 1)])


def with_other_sleeps(trace):
    trace.sleep(1, APP, TIMER)
    trace.resume(99, APP)
    return trace


@test
def an_interpreters_lock_is_a_condition_that_is_checked_eagerly():
    report = retrying(with_other_sleeps(threads(HOLDER)), CONDITION, 5).explain()
    same([report.verdicts, report.first("confidence")], [[("app", 300, "lock", "holder")], ["inferred"]])


@test
def the_wait_for_a_conditions_mutex_is_a_lock_but_ends_no_retrying():
    trace = sleeping_holder(threads(HOLDER))
    trace.futex_wait(95, 100, APP, CONDITION, 0x100, 1, ETIMEDOUT)
    trace.futex_wait(100, 400, APP, by=HOLDER)
    same(trace.explain().verdicts, [("app", 300, "lock", "holder")])
    trace = with_other_sleeps(threads(HOLDER, THIRD))
    trace.futex_wait(99, 99.5, APP, CONDITION, timeout=1, result=ETIMEDOUT)
    trace.futex_wait(99.5, 100, APP, address=0x100, by=THIRD)
    same(retrying(trace, CONDITION, 5).explain().verdicts, [("app", 301, "lock", "holder")])


@test
def near_misses_a_lazy_check_an_idle_waker_and_no_waker():
    for trace in (retrying(with_other_sleeps(threads(HOLDER)), CONDITION, 50),
                  retrying(with_other_sleeps(sleeping_holder(threads(HOLDER))), CONDITION, 5),
                  retrying(with_other_sleeps(threads(HOLDER)), CONDITION, 5, by=None)):
        same(trace.explain().verdicts, [])


@test
def the_holder_of_a_mutex_is_who_first_released_it():
    trace = sleeping_holder(threads(HOLDER, THIRD))
    trace.sleep(1, THIRD, EPOLL)
    trace.futex_wake(400, HOLDER)
    trace.resume(400, THIRD, cpu=2)
    trace.futex_wait(100, 401, APP, by=THIRD)
    report = trace.explain()
    same(report.verdicts, [("app", 301, "lock", "holder")])
    has(trace.told(), "waiting on a futex, behind holder (11)")


def request(*others):
    trace, socket = warm_server(APP)
    for cpu, thread in enumerate(others, 1):
        trace.run(0, thread, cpu)
    trace.receive(100, APP, socket)
    return trace, lambda: (trace.answer(402, APP, socket), trace.explain())[1]


@test
def in_a_request_a_parked_thread_waits_for_a_lock():
    trace, finish = request(HOLDER)
    sleeping_holder(trace).futex_wait(101, 400, APP, CONDITION, by=HOLDER)
    same(finish().verdicts, [("app", 302, "lock", "holder")])


@test
def to_hand_over_pythons_gil_is_not_to_ask():
    for caller, cause in (("look_up:/srv/shop.py:13", "lock"), ("wait:/usr/lib/python3.11/threading.py:320", "waiting_on_task")):
        trace, finish = request(HOLDER)
        trace.futex_wait(99, 100.5, HOLDER, CONDITION, 0x100, 1, by=APP, cpu=1)
        trace.futex_wait(101, 400, APP, CONDITION, by=HOLDER)
        trace.wait_stack(101, 400, APP, "libc.so.6:", "python3:PyThread_acquire_lock_timed", f"jit:py::{caller}")
        same(finish().first("cause", "culprit_comm"), [cause, "holder"])


@test
def unless_it_has_asked_the_other_or_started_it():
    trace, finish = request(HOLDER)
    trace.sleep(50, HOLDER, FUTEX)
    trace.resume(100.5, HOLDER, APP, 1)
    trace.futex_wait(101, 400, APP, CONDITION, by=HOLDER)
    same(finish().first("cause", "culprit_comm"), ["waiting_on_task", "holder"])
    trace, finish = request()
    trace.create(100.5, HOLDER, APP)
    trace.run(100.5, HOLDER, 1)
    trace.futex_wait(101, 400, APP, CONDITION, by=HOLDER)
    same(finish().first("cause", "culprit_comm"), ["waiting_on_task", "holder"])


@test
def a_worker_that_was_parked_before_the_request_waited_for_no_lock():
    trace, socket = warm_server(APP)
    trace.run(0, HOLDER, 1)
    trace.receive(100, APP, socket)
    trace.futex_wait(50, 400, HOLDER, CONDITION, by=APP, cpu=1)
    trace.idle(400, APP)
    trace.write(401, HOLDER, socket)
    same(trace.explain().verdicts[0], ("holder", 301, "waiting_on_task", "app"))


@test
def a_convoy_leads_to_who_woke_its_first():
    for kept, culprit in ((1, "holder"), (100, "third")):
        trace, finish = request(HOLDER, THIRD)
        trace.futex_wait(290, 400 - kept, THIRD, CONDITION, 0x100, by=HOLDER, cpu=2)
        trace.futex_wait(101, 400, APP, CONDITION, 0x200, by=THIRD)
        same(finish().first("cause", "culprit_comm"), ["lock", culprit])


def row_lock(holder, parent=FEEDER, checks=()):
    trace, finish = request()
    trace.know(FEEDER)
    trace.know(APP, parent=FEEDER)
    trace.know(holder, parent=parent, is_target=True)
    session = trace.socket(holder, 5, peer="10.0.0.8:66")
    trace.run(0, OTHER, 2)
    trace.loop(holder, 1)
    trace.idle(101, APP)
    for ms in checks:
        trace.resume(ms, APP)
        trace.stir(ms, APP)
        trace.idle(ms + 0.1, APP)
    trace.receive(400, holder, session, OTHER, 1)
    trace.resume(401, APP, holder)
    trace.stir(401, APP)
    return finish()


@test
def a_row_lock_names_the_session_and_that_it_waited_for_its_own_client():
    for checks in ((), (300, 350)):
        report = row_lock(Thread("app", 30), checks=checks)
        same(report.first("cause", "culprit_tid", "resource"), ["lock", 30, "10.0.0.8:66"])
    same(report.words()[0], "lock: held by app (30), which was waiting for its own client 10.0.0.8:66, other (20)")
    has(report.words()[2], "as in an open transaction")


@test
def near_miss_another_program():
    for report in (row_lock(Thread("db", 30)), row_lock(Thread("app", 30), None)):
        same(report.first("cause", "culprit_tid"), ["waiting_on_task", 30])
        has(report.words()[0], "which was waiting for its own client 10.0.0.8:66")


def locked(**lock):
    trace = threads(OTHER, FEEDER)
    trace.file(APP, 3, "/db", "disk")
    trace.lock_file(1, OTHER, **lock)
    return trace


def busy_handler(trace, pause=100, stack=TIMER, by=None, end=400, ran=0, **lock):
    for ms in range(100, 400, pause):
        trace.call(ms, None, APP, "fcntl")
        trace.lock_file(ms, APP, 0, 0, 100, 200)
        trace.lock_file(ms, APP, EAGAIN, **lock)
        trace.call(None, ms, APP, "fcntl", EAGAIN)
        trace.sleep(ms + ran, APP, stack)
        trace.resume(ms + pause, APP, by)
    if end:
        trace.lock_file(ms + pause, APP, **lock)
    return trace


@test
def a_file_lock_that_is_retried_names_holder_and_file_whatever_the_holder_waits_for():
    for prefix in ("", "fl_"):
        trace = busy_handler(locked(prefix=prefix), prefix=prefix)
        trace.sleep(2, OTHER, PIPE)
        trace.resume(390, OTHER, FEEDER, 1)
        report = trace.explain()
        same([report.verdicts, report.first("resource", "confidence")], [[("app", 300, "lock", "other")], ["/db", "observed"]])
    same(report.words()[0], "lock on /db: held by other (20), which was waiting on feeder (21)")


@test
def near_misses_a_thread_that_does_something_else_between_tries():
    for scene in ({"by": FEEDER, "stack": PIPE}, {"ran": 6}, {"pause": 1200}):
        same(busy_handler(locked(), **scene).explain().verdicts, [], scene)


@test
def the_holder_is_one_whose_lock_is_in_the_way():
    for held, wanted, culprit in (({"kind": 0}, {}, "other"), ({"kind": 0}, {"kind": 0}, None), ({"first": 10, "last": 20}, {}, None),
                                  ({"inode": 8}, {}, None), ({"event": "flock_lock_inode"}, {}, None)):
        same(busy_handler(locked(**held), **wanted).explain().first("cause", "culprit_comm"), ["lock", culprit], held)
    for first, last, culprit in ((0, 9, None), (0, 4, "other"), (5, 9, "other")):
        trace = locked()
        trace.lock_file(2, OTHER, kind=2, first=first, last=last)
        same(busy_handler(trace).explain().first("culprit_comm"), [culprit])


@test
def or_one_that_had_it_before_the_recording():
    trace = threads(OTHER)
    trace.notes.append(note("file_lock", 20, "POSIX", "WRITE", 8, 0, 7, 0, "EOF"))
    same(busy_handler(trace).explain().first("culprit_comm", "resource"), ["other", "inode 7 on 8:0"])


@test
def retries_that_have_not_ended():
    for end, kind in ((401, "hang"), (2000, "wait")):
        trace = busy_handler(locked(), end=None)
        trace.end(end)
        same(trace.explain().first("duration_ns", "kind"), [200e6, kind])


@test
def a_blocking_one_is_counted_once_and_if_its_holder_is_gone_leads_to_its_waker():
    for gone, culprit in ((False, "other"), (True, "feeder")):
        trace = locked()
        if gone:
            trace.exit(2, OTHER)
        trace.lock_file(100, APP, 1)
        trace.sleep(100, APP, FILE_LOCK)
        trace.resume(400, APP, FEEDER)
        trace.lock_file(400, APP)
        same([(row["duration_ns"], row["culprit_comm"], row["occurrences"]) for row in trace.explain().stalls], [(300e6, culprit, 1)])


@test
def a_file_lock_passes_to_whoever_is_granted_it_and_a_part_may_stay():
    trace = locked()
    trace.lock_file(2, FEEDER)
    same(busy_handler(trace).explain().first("culprit_comm"), ["feeder"])
    trace = locked(kind=0)
    trace.lock_file(2, FEEDER, kind=0)
    trace.lock_file(3, FEEDER, kind=2)
    same(busy_handler(trace).explain().first("culprit_comm"), ["other"])
    trace = locked()
    trace.lock_file(2, OTHER, kind=2, first=20, last=29)
    same(busy_handler(trace, kind=0).explain().first("culprit_comm"), ["other"])
    same(busy_handler(locked(), first=10, last=19).explain().first("culprit_comm"), [None])


@test
def a_process_keeps_the_file_lock_of_a_thread_that_has_ended():
    taker = Thread("taker", 22, pid=20)
    trace = threads(OTHER, taker)
    trace.lock_file(1, taker)
    trace.exit(2, taker)
    same(busy_handler(trace).explain().first("culprit_comm"), ["other"])


@test
def a_file_lock_is_retried_across_any_timeout_but_not_once_it_was_granted():
    same(busy_handler(locked(), stack=EPOLL).explain().verdicts, [("app", 300, "lock", "other")])
    trace = busy_handler(locked())
    trace.sleep(401, APP, TIMER)
    trace.resume(500, APP)
    trace.lock_file(500, APP)
    same(trace.explain().first("duration_ns"), [300e6])


@test
def near_miss_a_convoy_is_only_of_futexes_and_checks_are_only_of_one_place():
    trace, finish = request(HOLDER, THIRD)
    trace.sleep(90, THIRD, PIPE)
    trace.resume(399, THIRD, HOLDER, 2)
    trace.futex_wait(101, 400, APP, CONDITION, by=THIRD)
    same(finish().first("cause"), ["waiting_on_task"])
    for stack, by, cause in ((TIMER, None, "busy"), (FUTEX, THIRD, "lock")):
        trace, finish = request(HOLDER, THIRD)
        trace.sleep(101, APP, stack)
        trace.resume(350, APP, by)
        trace.futex_wait(350, 400, APP, CONDITION, by=HOLDER)
        same(finish().first("cause", "culprit_comm"), [cause, by.name if by else "app"])


@test
def near_miss_a_timed_condition_that_has_counted_in_its_other_futex_or_is_on_the_stack():
    for has_counted in True, False:
        trace = threads(HOLDER)
        if has_counted:
            trace.futex_wait(1, 2, APP, (0x189, 1), 0x7f04, timeout=1, by=HOLDER)
        else:
            trace.wait_stack(100, 400, APP, "libc.so.6:pthread_cond_timedwait", "main")
        trace.futex_wait(100, 400, APP, TIMED_LOCK, timeout=1, by=HOLDER)
        same(trace.explain().verdicts, [], has_counted)


main()
