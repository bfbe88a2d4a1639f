#!/usr/bin/env python3
"""Who waited for what, when a command was interrupted or outlived its recording."""

import shlex

from made_command import CHILD, TERMINAL, Command
from recorded import CONDITION, nanoseconds, note
from scenario import EPOLL, FULL_PIPE, PIPE, SOCKET, TIMER, has, lacks, main, same, test

SHARED_SEMAPHORE, SHARED_MUTEX = (0x109, 0), (0, 2)


def with_child(name):
    trace = Command("python3", "python3 release.py")
    trace.pipe(1, trace.main)
    return trace, trace.spawn(10, name, trace.main, 1)


def use_pipe(trace, ms, thread, fd):
    trace.call(ms, None, thread, "read" if fd == 3 else "write", fd=fd)
    trace.sleep(ms, thread, PIPE if fd == 3 else FULL_PIPE)


@test
def a_full_pipe_that_only_the_waiting_parent_can_read():
    trace, seq = with_child("seq")
    trace.sleep(11, trace.main, CHILD)
    use_pipe(trace, 20, seq, 4)
    trace.interrupt(1000, seq, trace.main)
    same(trace.sums(), [("seq", "deadlock", 980), ("python3", "busy", 10), ("seq", "busy", 10)])
    for words in ("python3 release.py was interrupted after 1.00 s. Nothing had moved for 980 ms",
                  "python3 waits for its child seq", "seq waits to write to a full pipe",
                  "This is a deadlock", "read the child's output before waiting for it"):
        has(trace.verdict(), words)
    lacks(trace.verdict(), "kill")


@test
def a_pipe_whose_writing_end_was_never_closed():
    trace, cat = with_child("cat")
    trace.sleep(11, trace.main, CHILD)
    use_pipe(trace, 20, cat, 3)
    trace.interrupt(1000, trace.main, cat)
    same(trace.first("comm", "cause"), ["cat", "deadlock"])
    has(trace.verdict(), "close the writing end of that pipe")


@test
def a_pipe_whose_writer_sleeps_is_no_deadlock():
    trace, sleep = with_child("sleep")
    use_pipe(trace, 11, trace.main, 3)
    trace.sleep(20, sleep, TIMER)
    trace.interrupt(1000, trace.main, sleep)
    same(trace.sums()[0], ("sleep", "sleep", 980))
    has(trace.verdict(), "python3 waits to read from an empty pipe")
    lacks(trace.verdict(), "deadlock")


@test
def a_prompt_that_nobody_sees_is_found_below_any_kind_of_wait():
    for stack in (CHILD, EPOLL, "sigsuspend"):
        trace, ssh = with_child("ssh")
        trace.sleep(0, trace.thread(0, trace.main, 2), TIMER)
        trace.sleep(11, trace.main, stack)
        trace.sleep(20, ssh, TERMINAL)
        trace.interrupt(1000, trace.main, ssh)
        same(trace.first("comm", "cause", "resource"), ["ssh", "input", "the terminal"])
        has(trace.verdict(), "ssh is reading a terminal")


@test
def a_peer_that_never_answers():
    trace = Command("curl")
    socket = trace.socket(trace.main, 5, "out", "10.0.0.7:5000", "10.0.0.1:443")
    trace.write(10, trace.main, socket)
    trace.call(10, None, trace.main, "read", fd=5)
    trace.sleep(10, trace.main, SOCKET)
    trace.interrupt(1000, trace.main)
    same(trace.first("cause", "resource", "behind"), ["remote", "10.0.0.1:443", None])


@test
def two_mutexes_in_opposite_orders():
    for knows_owners in (True, False):
        trace = Command("bank")
        one, two = (trace.thread(0, trace.main, cpu) for cpu in (1, 2))
        trace.lock_wait(1, None, trace.main, address=0x9000, kind=CONDITION)
        trace.lock_wait(10, None, one, address=0x7000)
        trace.lock_wait(20, None, two, address=0x8000)
        if knows_owners:
            trace.scan(500, ("futex_owner", one.tid, "7000", two.tid),
                       ("futex_owner", two.tid, "8000", one.tid))
        trace.interrupt(1000, trace.main, one, two)
        same(trace.sums()[0], ("bank", "deadlock", 980))
        whose = " of" if knows_owners else ", probably of"
        has(trace.verdict(), f"thread {one.tid} waits for a lock{whose} bank's thread {two.tid}")
        has(trace.verdict(), "take the locks in one order")


@test
def a_heartbeat_does_not_hide_a_deadlock_or_a_wait_for_a_lock():
    for owners, stack, cause in ((True, TIMER, "deadlock"), (False, EPOLL, "lock")):
        trace = Command("bank")
        one, two, heartbeat = (trace.thread(0, trace.main, cpu) for cpu in (1, 2, 0))
        trace.sleep(0, heartbeat, stack, then=trace.main)
        trace.lock_wait(1, None, trace.main, address=0x9000, kind=CONDITION)
        trace.lock_wait(10, None, one, address=0x7000)
        trace.lock_wait(10, None, two, address=0x8000)
        if owners:
            trace.scan(500, ("futex_owner", one.tid, "7000", two.tid),
                       ("futex_owner", two.tid, "8000", one.tid))
        trace.interrupt(1000, trace.main, one, two)
        same(trace.sums()[0], ("bank", cause, 990))


@test
def a_futex_that_other_processes_share_is_no_deadlock():
    for kind in (SHARED_SEMAPHORE, SHARED_MUTEX):
        trace = Command("worker")
        trace.lock_wait(10, None, trace.main, kind=kind)
        trace.interrupt(1000, trace.main)
        lacks(trace.verdict(), "deadlock")


@test
def a_join_does_not_hide_that_a_thread_waits_for_ever():
    trace = Command("pool")
    worker = trace.thread(0, trace.main, 1)
    trace.lock_wait(10, None, trace.main, address=0x9000, kind=(SHARED_SEMAPHORE[0], worker.tid))
    trace.lock_wait(20, None, worker, kind=CONDITION)
    trace.interrupt(1000, trace.main, worker)
    same(trace.sums()[0], ("pool", "deadlock", 980))


@test
def a_pipe_whose_other_end_was_given_away_is_no_deadlock():
    for has_kept_it in (True, False):
        trace = Command("client")
        trace.pipe(1, trace.main)
        if not has_kept_it:
            trace.call(2, 2, trace.main, "close", fd=4)
        use_pipe(trace, 10, trace.main, 3)
        trace.interrupt(1000, trace.main)
        (has if has_kept_it else lacks)(trace.verdict(), "deadlock")


@test
def work_beside_a_long_wait_is_no_standstill():
    for stops_at, words in ((None, "used 1.0 of"), (990, "used 1.0 of"), (200, "moved for 800 ms")):
        trace = Command("miner")
        worker = trace.thread(0, trace.main, 1)
        trace.sleep(10, trace.main, TERMINAL)
        if stops_at:
            trace.sleep(stops_at, worker, TIMER)
        trace.interrupt(1000, trace.main)
        has(trace.verdict(), words)
        has(trace.verdict(), "miner is reading a terminal")


@test
def advice_names_the_recording_and_a_name_is_one_word_for_a_shell():
    trace = Command("a';id;'")
    trace.wait(10, 900, trace.main, "unheard_of")
    trace.exit(1000, trace.main)
    words = shlex.split(trace.verdict().split("look closer: ")[1].splitlines()[0])
    same(words[:3] + words[4:], ["lrec", "analyze", "explain", "--comm", "a';id;'"])
    has(words[3], "/")


@test
def a_select_on_standard_input_alone_is_a_prompt():
    trace = Command("psql")
    trace.call(10, None, trace.main, "pselect6", count=1, readable=0x7000)
    trace.sleep(10, trace.main, "do_select")
    trace.interrupt(1000, trace.main)
    same(trace.first("cause", "resource"), ["input", "standard input"])


@test
def a_command_that_was_at_work_has_its_usual_breakdown():
    trace, job = with_child("job")
    trace.sleep(11, trace.main, CHILD)
    trace.interrupt(1000, trace.main)
    trace.exit(1001, job)
    same(trace.sums(), [("job", "busy", 990), ("python3", "busy", 10)])
    has(trace.verdict(), "was interrupted after 1.00 s, and used 1.0 of")


@test
def a_kill_from_outside_is_not_followed_either():
    trace = Command("rm")
    trace.sleep(10, trace.main, TERMINAL)
    trace.go_on(1000, trace.main, trace.stranger("systemd", 1))
    trace.exit(1001, trace.main)
    trace.notes.append(note("target_end", nanoseconds(1002), trace.main.tid, 15))
    has(trace.verdict(), "rm was killed after 1.00 s")
    lacks(trace.verdict(), "systemd")


@test
def a_command_that_goes_on_long_after_ctrl_c_was_not_interrupted():
    trace = Command("python3")
    trace.notes.append(note("interrupted", nanoseconds(1000), 2))
    trace.exit(30_000, trace.main)
    trace.notes.append(note("target_end", nanoseconds(30_001), trace.main.tid, 0))
    has(trace.verdict(), "python3 took 30.0 s")


@test
def a_command_may_outlive_the_recording():
    trace, ssh = with_child("ssh")
    trace.sleep(11, trace.main, CHILD)
    trace.sleep(20, ssh, TERMINAL)
    trace.end(1000)
    same(trace.sums()[0], ("ssh", "input", 980))
    has(trace.verdict(), "had not ended after 1.00 s")
    same(trace.sums("--end", "100.5")[0], ("ssh", "input", 480))


main()
