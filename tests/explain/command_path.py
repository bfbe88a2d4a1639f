#!/usr/bin/env python3
"""Where a command's critical path goes from thread to thread, and that its rows add up."""

import random
from collections import Counter

from made_command import CHILD, Command
from recorded import CONDITION, nanoseconds, note
from scenario import DISK, EPOLL, FUTEX, KERNEL_MUTEX, PIPE, TIMER, Thread, has, main, same, test


def tick(trace, thread, end, period=100):
    for start in range(0, end, period):
        trace.nap(start, start + period, thread)


@test
def a_brief_wait_for_an_idle_threads_lock_keeps_the_work_before_it():
    for stack in (FUTEX, KERNEL_MUTEX):
        trace = Command("app")
        idler = trace.thread(0, trace.main, 1)
        trace.nap(0, 900, idler)
        if stack == FUTEX:
            trace.lock_wait(901, 903, trace.main, idler)
        else:
            trace.wait(901, 903, trace.main, stack, idler)
        trace.exit(904, idler)
        trace.exit(1000, trace.main)
        same(trace.sums(), [("app", "busy", 998), ("app", "lock", 2)])


@test
def joining_a_progress_meter_costs_only_its_last_sleep():
    trace = Command("app")
    meter = trace.thread(0, trace.main, 1)
    tick(trace, meter, 1000)
    trace.lock_wait(930, 1000, trace.main, meter, kind=CONDITION)
    trace.exit(1000, meter)
    trace.exit(1000, trace.main)
    same(trace.sums(), [("app", "busy", 930), ("app", "sleep", 70)])


@test
def a_long_wait_for_a_thread_that_retries_is_its_sleeps():
    trace = Command("app")
    retrier = trace.thread(0, trace.main, 1)
    tick(trace, retrier, 1000)
    trace.lock_wait(300, 1000, trace.main, retrier, kind=CONDITION)
    trace.exit(1000, retrier)
    trace.exit(1000, trace.main)
    same(trace.sums(), [("app", "sleep", 1000)])


@test
def a_parent_that_polls_waits_for_its_child():
    trace = Command("python3")
    child = trace.spawn(0, "job", trace.main, 1)
    tick(trace, trace.main, 1000, 50)
    trace.exit(970, child)
    trace.exit(1000, trace.main)
    same(trace.sums(), [("job", "busy", 970), ("python3", "sleep", 30)])


@test
def but_not_if_it_goes_on_polling():
    trace = Command("python3")
    child = trace.spawn(0, "job", trace.main, 1)
    tick(trace, trace.main, 1000, 50)
    trace.exit(470, child)
    trace.exit(1000, trace.main)
    same(trace.sums(), [("python3", "sleep", 1000)])


@test
def a_sigchld_in_the_middle_of_a_sleep_changes_nothing():
    trace = Command("app")
    trace.reap(0, 700, trace.main, trace.spawn(0, "job", trace.main, 1), TIMER)
    trace.nap(700, 1000, trace.main)
    trace.exit(1000, trace.main)
    same(trace.sums(), [("app", "sleep", 1000)])


@test
def a_signal_that_ends_a_sleep_for_good_was_waited_for():
    trace = Command("app")
    trace.reap(0, 700, trace.main, trace.spawn(0, "job", trace.main, 1), TIMER)
    trace.exit(710, trace.main)
    same(trace.sums(), [("job", "busy", 700), ("app", "busy", 10)])


@test
def a_watcher_that_is_called_off_is_not_on_the_path():
    trace = Command("app")
    watcher = trace.thread(0, trace.main, 1)
    trace.lock_wait(0, 900, watcher, trace.main, kind=CONDITION)
    trace.lock_wait(900, 901, trace.main, watcher, 0x8000, CONDITION)
    trace.exit(901, watcher)
    trace.exit(901, trace.main)
    same(trace.sums(), [("app", "busy", 901)])


@test
def a_watcher_whose_timeout_ends_the_wait_is():
    trace = Command("app")
    watcher = trace.thread(0, trace.main, 1)
    trace.nap(0, 900, watcher)
    trace.lock_wait(100, 900, trace.main, watcher, kind=CONDITION)
    trace.exit(900, watcher)
    trace.exit(900, trace.main)
    same(trace.sums(), [("app", "sleep", 900)])


@test
def a_jobserver_token_leads_to_the_job_that_had_it():
    trace = Command("make")
    first, second = (trace.spawn(0, "submake", trace.main, cpu) for cpu in (1, 2))
    trace.reap(0, 400, first, trace.spawn(0, "early", first, 3))
    trace.wait(0, 400, second, PIPE, first)
    trace.exit(400, first)
    trace.reap(400, 1000, second, trace.spawn(400, "late", second, 3))
    trace.reap(0, 1000, trace.main, second)
    trace.exit(1000, trace.main)
    same(trace.sums(), [("late", "busy", 600), ("early", "busy", 400)])


@test
def a_thread_that_is_killed_by_the_exit_is_not_on_the_path():
    trace = Command("app")
    background = trace.thread(0, trace.main, 1)
    trace.nap(0, 900, trace.main)
    trace.exit(900, trace.main)
    trace.exit(902, background)
    same(trace.sums(), [("app", "sleep", 900), ("app", "busy", 2)])


@test
def a_daemon_that_stays_behind_is_no_part_of_the_time():
    trace = Command("start.sh")
    daemon = trace.spawn(10, "daemon", trace.main, 1)
    trace.exit(20, trace.main)
    trace.exit(900, daemon)
    same(trace.sums(), [("start.sh", "busy", 20)])


@test
def it_has_ended_once_its_parent_knows_even_if_it_has_not_left_its_cpu():
    trace = Command("app")
    trace.event(90, trace.main, "sched_process_exit: comm=app pid=100 prio=120")
    trace.run(91, Thread("hog", 900))
    trace.notes.append(note("target_end", nanoseconds(92), trace.main.tid, 0))
    trace.end(200)
    has(trace.verdict(), "app took 92.0 ms")


@test
def an_exec_by_another_thread_than_the_first_goes_on_with_its_path():
    trace = Command("wrapper")
    worker = trace.thread(0, trace.main, 1)
    trace.wait(0, 50, trace.main, FUTEX, worker)
    trace.exit(50, trace.main)
    program = Thread("program", trace.main.tid)
    trace.fire(51, worker, "sched_process_exec", filename="/bin/program", pid=program.tid,
               old_pid=worker.tid)
    trace.run(51, program, 1)
    trace.nap(51, 200, program)
    trace.exit(200, program)
    same(trace.sums()[:2], [("program", "sleep", 149), ("wrapper", "busy", 50)])


def run_at_random(trace, chance, process, now, free_cpus, path):
    """Returns when the process is ready to exit, and the path that led there."""
    children = []
    for _ in range(chance.randint(1, 6)):
        cause, length = chance.choice(["busy", "sleep", "block_io"]), chance.randint(1, 40)
        if cause != "busy":
            trace.sleep(now, process, TIMER if cause == "sleep" else DISK,
                        state="S" if cause == "sleep" else "D")
            trace.go_on(now + length, process)
        # Longer than its sleeps, so that it is not taken for one that polls.
        path = path + Counter({(process.name, cause): length})
        path[process.name, "busy"] += 50
        now += length + 50
        if free_cpus and chance.random() < 0.6:
            count = chance.randint(1, len(free_cpus))
            (cpu, *lent), free_cpus = free_cpus[:count], free_cpus[count:]
            child = trace.spawn(now, chance.choice("abc"), process, cpu)
            children.append((child, *run_at_random(trace, chance, child, now, lent, path)))
    for child, end, its_path in sorted(children, key=lambda ended: ended[1]):
        if end > now:
            trace.reap(now, end, process, child)
            now, path = end, its_path
        else:
            trace.exit(end, child)
    return now, path


@test
def the_rows_of_random_process_trees_are_their_longest_chain():
    for seed in range(40):
        trace = Command("top")
        end, path = run_at_random(trace, random.Random(seed), trace.main, 0, [1, 2, 3], Counter())
        trace.exit(end, trace.main)
        same({(comm, cause): ms for comm, cause, ms in trace.sums()}, dict(path), f"seed {seed}")


def stir_at_random(trace, chance, end):
    """Threads start, sleep, wake each other and exit for no reason, and some events are lost."""
    running, asleep = {0: trace.main}, {}
    for now in range(1, end):
        cpu, action = chance.randrange(4), chance.random()
        other = chance.choice([None, *running.values()])
        if cpu in asleep:
            running[cpu] = asleep.pop(cpu)
            trace.go_on(now, running[cpu], other)
        elif cpu not in running:
            if other:
                running[cpu] = (trace.thread(now, other, cpu) if action < 0.5
                                else trace.spawn(now, chance.choice("abc"), other, cpu))
        elif action < 0.15 and cpu:
            trace.exit(now, running.pop(cpu))
        elif action < 0.17:
            trace.lose(now, cpu)
        else:
            asleep[cpu] = running.pop(cpu)
            if action < 0.35:
                trace.call(now, None, asleep[cpu], chance.choice(["futex", "fsync", "read"]),
                           first=3, op=0x80, value=2, timeout=0)
            stacks = [None, CHILD, DISK, EPOLL, FUTEX, KERNEL_MUTEX, PIPE, TIMER]
            trace.sleep(now, asleep[cpu], chance.choice(stacks))


@test
def the_rows_add_up_to_the_commands_time_whatever_happens():
    for seed in range(40):
        trace = Command("top")
        stir_at_random(trace, random.Random(seed), 300)
        trace.end(300)
        same(round(sum(row["duration_ns"] for row in trace.rows()) / 1e6, 1), 300, f"seed {seed}")


main()
