#!/usr/bin/env python3
"""How stalls are grouped and ordered."""

from scenario import *

HOG = Thread("hog", 99, 100)


def blocks(trace, thread, ms, cpu, start=10, stack=None):
    trace.run(start - 1, thread, cpu)
    trace.block(start, thread, stack)
    trace.resume(start + ms, thread, cpu=cpu)
    trace.sleep(start + ms + 1, thread)


def waits(trace, thread, ms, cpu, hog=HOG, start=10, preempted=False):
    trace.resume(start - 2, thread, cpu=cpu)
    if preempted:
        trace.run(start, hog, cpu)
    else:
        trace.sleep(start - 1, thread, then=hog)
        trace.wake(start, thread, cpu=cpu)
    trace.sleep(start + ms, hog, then=thread, state="S" if hog.tid else "R")
    trace.sleep(start + ms + 1, thread)


def counts_as(ms, plant, *options):
    """The planted stall ranks just as a plain one of MS does."""
    for factor, expected in ((0.98, ["app", "plain"]), (1.02, ["plain", "app"])):
        trace = Trace()
        plant(trace)
        blocks(trace, Thread("plain", 50), ms * factor, 5)
        names = [name for name, *_ in trace.explain("--min", "1ms", *options).verdicts]
        same([name for name in names if name in expected], expected)


APP = Thread("app", 10)


@test
def a_real_time_thread_counts_four_times():
    counts_as(80, lambda trace: blocks(trace, Thread("app", 10, 50), 20, 0))


@test
def a_wait_behind_a_higher_priority_counts_in_full():
    counts_as(20, lambda trace: waits(trace, APP, 20, 0))


@test
def taking_turns_with_equals_counts_half():
    counts_as(10, lambda trace: waits(trace, APP, 20, 0, Thread("hog", 99)))


@test
def except_among_real_time_threads():
    counts_as(80, lambda trace: waits(trace, Thread("app", 10, 50), 20, 0, Thread("hog", 99, 50)))


@test
def preemption_in_mid_work_counts_a_quarter():
    counts_as(5, lambda trace: waits(trace, APP, 20, 0, preempted=True))


@test
def but_throttling_counts_in_full():
    counts_as(20, lambda trace: waits(trace, APP, 20, 0, IDLE, preempted=True))
    counts_as(25, lambda trace: waits(trace, APP, 25, 0, IDLE))


@test
def waiting_for_a_bulk_of_its_own_io_counts_a_tenth():
    def writes(size, others=0):
        def plant(trace):
            blocks(trace, APP, 100, 0, stack=DISK)
            trace.request(9.5, 109, APP, size)
            if others:
                trace.run(0, HOG, 1)
                trace.request(9.5, 100, HOG, others)
        return plant

    counts_as(10, writes(MIB))
    counts_as(100, writes(MIB - 512))
    counts_as(100, writes(MIB, others=MIB))


@test
def but_not_for_a_thread_that_waits_for_that_one():
    def plant(trace):
        writer = Thread("writer", 11)
        blocks(trace, writer, 100, 1, stack=DISK)
        trace.request(9.5, 109, writer, MIB)
        trace.run(0, APP)
        trace.block(10, APP, KERNEL_MUTEX)
        trace.resume(110.5, APP, by=writer)

    counts_as(100.5, plant)


@test
def spans_go_by_their_length_alone():
    trace, quick, equal = Trace(), Thread("quick", 11, 50), Thread("equal", 12)
    trace.run(0, quick, 1)
    trace.span(1, 16, quick)
    trace.run(0, APP)
    trace.span(1, 21, APP)
    trace.run(2, equal)
    trace.sleep(20, equal, then=APP)
    same(trace.explain("--span", "work").verdicts, [("app", 20, "preempted", "equal"), ("quick", 15, "busy", "quick")])


@test
def ties_go_by_time_and_then_by_id():
    trace = Trace()
    blocks(trace, Thread("late", 10), 20, 0, start=11)
    blocks(trace, Thread("second", 12), 20, 1)
    blocks(trace, Thread("first", 11), 20, 2)
    same([name for name, *_ in trace.explain().verdicts], ["first", "second", "late"])


@test
def like_stalls_are_one_row_with_the_worst_of_them():
    trace = Trace()
    for number, ms in enumerate((10, 30, 20)):
        waits(trace, APP, ms, 0, start=100 * (number + 1))
    waits(trace, Thread("app", 11), 15, 0, Thread("hog", 98, 100), start=400)
    (row,) = trace.explain().stalls
    same([row[column] for column in ("tid", "duration_ns", "start_ns", "occurrences", "total_ns", "first_ns")],
         [10, 30_000_000, 100_200_000_000, 4, 75_000_000, 100_100_000_000])
    same(trace.explain().tables["causes"], [{"cause": "preempted", "count": 4, "total_ns": 75_000_000}])
    has(trace.told(), "waited for a CPU 30.0 ms at 100.200000, the worst of 4 like it in 6 waits for a CPU")


@test
def a_group_ranks_by_its_highest_score():
    def plant(trace):
        waits(trace, APP, 20, 0)
        waits(trace, APP, 25, 0, start=100, preempted=True)

    counts_as(20, plant)


@test
def there_is_no_count_of_waits_for_a_group_of_many_threads():
    trace = Trace()
    for number in range(3):
        waits(trace, Thread("app", 10 + number), 10, 0, start=100 * (number + 1))
    same(trace.explain().stalls[0]["out_of"], None)
    has(trace.told(), "at 100.100000, 3 times\n")


@test
def what_makes_stalls_unlike():
    def rows(second, hog=HOG):
        trace = Trace()
        waits(trace, APP, 10, 0, hog)
        second(trace)
        return len(trace.explain().stalls)

    equal = Thread("hog", 99)
    same(rows(lambda trace: waits(trace, Thread("other", 11), 10, 0, start=100)), 2)
    same(rows(lambda trace: waits(trace, Thread("app", 11, 121), 10, 0, start=100)), 2)
    same(rows(lambda trace: waits(trace, APP, 10, 0, Thread("pig", 98, 100), start=100)), 2)
    same(rows(lambda trace: waits(trace, APP, 10, 0, Thread("hog", 98), start=100)), 2)
    same(rows(lambda trace: waits(trace, APP, 10, 0, Thread("pig", 98), start=100), equal), 1)
    trace = Trace()
    blocks(trace, APP, 10, 0, stack=DISK)
    blocks(trace, Thread("app", 11), 10, 0, start=100, stack=SWAP)
    same(len(trace.explain().stalls), 2)


@test
def the_worst_groups_are_kept():
    trace = Trace()
    lengths = [10 + number * 37 % 140 for number in range(140)]
    for number, ms in enumerate(lengths):
        blocks(trace, Thread(f"t{number}", 100 + number), ms, 0, start=10 + 200 * number)
    report = trace.explain()
    same([ms for _, ms, *_ in report.verdicts], sorted(lengths, reverse=True)[:128])
    same(report.tables["causes"][0]["count"], 140)


def add_doubtful(trace, count, start, steps=0):
    """Each waits once for an answer that takes 40 ms, and STEPS sleeps of the server's."""
    server = Thread("server", 20)
    trace.run(start - 2, server, 1)
    for number in range(count):
        client, now = Thread(f"client{number}", 1000 + number), start + 50 * number
        trace.run(now - 1, client, 2)
        trace.sleep(now - 1, server, PIPE)
        trace.resume(now, server, by=client, cpu=1)
        trace.sleep(now, client, PIPE)
        for step in range(steps):
            trace.sleep(now + 1 + step / 20, server, TIMER)
            trace.resume(now + 1.01 + step / 20, server, cpu=1)
        trace.resume(now + 40, client, by=server, cpu=2)
        trace.sleep(now + 41, client, TIMER)


@test
def doubtful_stalls_take_no_place_from_a_certain_one():
    for start in (10, 9000):
        trace = Trace()
        blocks(trace, APP, 30, 0, start=start)
        add_doubtful(trace, 130, 100)
        same(trace.explain().verdicts, [("app", 30, "unknown", None)])


def overload(trace, threads, rounds):
    """Everyone takes turns, and so waits for all the others each time."""
    for turn in range(threads * rounds):
        trace.run(1000 + turn * 0.1, Thread("worker", 1000 + turn % threads), 3)
    return 1000 + threads * rounds * 0.1


@test
def doubtful_stalls_use_up_none_of_the_effort_for_certain_ones():
    trace, server = Trace(), Thread("server", 20)
    blocks(trace, Thread("worst", 11), 90, 0)
    trace.run(0, server, 1)
    trace.sleep(99, server, PIPE)
    for number in range(400):
        client = Thread("client", 1000 + number)
        trace.run(99 + number / 1000, client, 2)
        trace.wake(99 + number / 1000, server, by=client)
        trace.sleep(99 + number / 1000, client, FUTEX)
        trace.resume(200 + number / 1000, client, by=server, cpu=2)
        trace.sleep(200 + number / 1000, client, TIMER)
    trace.run(99.5, server, 1)
    for step in range(250):
        trace.sleep(101 + step / 4, server, TIMER)
        trace.resume(101.2 + step / 4, server, cpu=1)
    blocks(trace, APP, 30, 0, start=300)
    same([name for name, *_ in trace.explain().verdicts], ["worst", "app"])


@test
def under_overload_some_waits_stand_for_others_and_no_kind_is_missed():
    trace = Trace()
    end = overload(trace, 200, 10)
    for cpu, (name, ms) in enumerate((("worst", 500), ("less", 100))):
        blocks(trace, Thread(name, 10 + cpu), ms, cpu, start=end - 40 + 10 * cpu - ms)
    report = trace.explain()
    same([name for name, *_ in report.verdicts], ["worst", "less", "worker"])
    # All but the first turn of each follow a wait, and at the end all but the last 50 wait for long.
    same(report.stalls[2]["occurrences"], 200 * 9 + 149)
    has(trace.told(), "too many waits to follow")


main()
