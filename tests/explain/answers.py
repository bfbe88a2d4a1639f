#!/usr/bin/env python3
"""Whether an interruptible sleep was a wait for an answer, or a thread with nothing to do."""

from scenario import *

SHELL, CLIENT, SERVER, HOG = Thread("sh", 9), Thread("client", 10), Thread("server", 11), Thread("hog", 12)
SLOW = [("client", 40, "waiting_on_task", "server")]


def talk(stack=PIPE, usual=1, before=4, slow=40, born=False, waits_first=False, silent=0, server=SERVER,
         trouble=False, creator=SHELL):
    """The client asks BEFORE times, SILENT of them without a wakeup. At 1000 ms the answer is slow."""
    trace = Trace()
    trace.run(0, server, 1)
    trace.run(0, SHELL, 2)
    if born:
        trace.create(1, CLIENT, by=creator)
    trace.run(1, CLIENT)
    if waits_first:
        trace.sleep(2, CLIENT, stack)
        trace.resume(3, CLIENT, by=server)
    for number, (start, length) in enumerate([(100 + 50 * n, usual) for n in range(before)] + [(1000, slow)]):
        if not 0 < number <= silent:
            trace.sleep(start - 1, server, PIPE if stack else None)
            trace.resume(start, server, by=CLIENT, cpu=1)
        trace.sleep(start, CLIENT, stack)
        trace.resume(start + length, CLIENT, by=server)
    if trouble:
        trace.run(1001, HOG, 1)
        trace.sleep(1039.5, HOG, then=server)
    return trace


def verdicts(trace):
    return trace.explain("--tid", "10", "--min", "5ms").verdicts


def on_condition(**scene):
    trace = talk(FUTEX, **scene)
    trace.futex(999.5, 1041, CLIENT, op=0x89, value=0)
    return trace


@test
def an_answer_that_is_far_slower_than_usual():
    report = talk().explain()
    same(report.verdicts, SLOW)
    same(report.words()[1], "observed: 100% of the stall; it usually waits about 786 us there; "
                            "inferred: that it was waiting for an answer")
    has(talk().told(), "#1 client (10) waited 40.0 ms at 101.000000, 1 of 5 waits there\n")
    same(report.tables["causes"], [{"cause": "waiting_on_task", "count": 1, "total_ns": 40_000_000}])


@test
def too_few_waits_to_know_what_is_usual():
    report = talk(before=3).explain()
    same((report.verdicts, report.tables["causes"]), ([], []))


@test
def the_slow_one_may_come_first():
    for usual, expected in ((1, SLOW), (20, [])):
        trace = talk(before=0)
        for start in range(1100, 1400, 50):
            trace.sleep(start - 1, SERVER, PIPE)
            trace.resume(start, SERVER, by=CLIENT, cpu=1)
            trace.sleep(start, CLIENT, PIPE)
            trace.resume(start + usual, CLIENT, by=SERVER)
        same(verdicts(trace), expected)


@test
def four_times_the_median():
    # The median of 3 ms is known as 3.146 ms, the middle of its power of two.
    same(verdicts(talk(usual=3, slow=12.5)), [])
    same(verdicts(talk(usual=3, slow=12.6)), [("client", 12.6, "waiting_on_task", "server")])


@test
def most_waits_there_must_follow_a_question():
    same(verdicts(talk(before=5, silent=3)), SLOW)
    same(verdicts(talk(before=6, silent=4)), [])


@test
def a_server_that_was_preempted_as_it_answered_needs_no_wakeup_for_the_next_question():
    trace = Trace()
    trace.run(0, SERVER)
    trace.sleep(1, SERVER, PIPE, then=CLIENT)
    trace.wake(2, SERVER, by=CLIENT)
    now = 2
    for length in (1, 1, 1, 1, 1, 40):
        trace.sleep(now, CLIENT, PIPE, then=SERVER)
        trace.resume(now + length, CLIENT, by=SERVER)
        now += length + 0.1
    same(verdicts(trace), SLOW)


@test
def an_interrupts_wakeups_are_no_questions():
    trace = Trace()
    trace.run(0, CLIENT)
    trace.run(0, SERVER, 1)
    for number, length in enumerate((1, 1, 1, 1, 1, 40)):
        start = 100 + 10 * number
        trace.sleep(start - 1, SERVER, PIPE)
        trace.wake(start, SERVER)
        trace.run(start, SERVER, 1)
        trace.sleep(start, CLIENT, PIPE)
        trace.resume(start + length, CLIENT, by=SERVER)
    same(verdicts(trace), [])


@test
def without_stacks_the_answer_must_come_from_the_thread_that_was_asked():
    same(verdicts(talk(None)), SLOW)
    for stack, expected in ((None, []), (PIPE, [("client", 50, "waiting_on_task", "sh")])):
        trace = talk(stack, slow=1)
        trace.sleep(1099, SERVER)
        trace.resume(1100, SERVER, by=CLIENT, cpu=1)
        trace.sleep(1100, CLIENT, stack)
        trace.resume(1150, CLIENT, by=SHELL)
        same(verdicts(trace), expected)


@test
def nobody_on_the_path_may_have_slept_since_before_the_question():
    for asleep, expected in ((200, []), (900, [("client", 40, "waiting_on_task", "sh")])):
        trace = talk()
        trace.sleep(asleep, SHELL, TIMER)
        trace.sleep(1001, SERVER, PIPE)
        trace.resume(1038, SHELL, cpu=2)
        trace.resume(1039, SERVER, by=SHELL, cpu=1)
        same(verdicts(trace), expected)


@test
def but_it_may_have_been_blocked_since_then():
    trace = talk()
    trace.block(200, SHELL, DISK)
    trace.sleep(1001, SERVER, PIPE)
    trace.resume(1038, SHELL, cpu=2)
    trace.resume(1039, SERVER, by=SHELL, cpu=1)
    same(verdicts(trace), [("client", 40, "block_io", None)])


@test
def a_kernel_thread_brings_news_and_is_not_late():
    worker = Thread("kworker/1:1", 11)
    same(verdicts(talk(server=worker)), [])


@test
def a_path_that_is_mostly_unknown_proves_nothing():
    trace, stranger = talk(), Thread("stranger", 13)
    trace.sleep(1001, SERVER, PIPE)
    trace.run(1038, stranger, 3)
    trace.resume(1039, SERVER, by=stranger, cpu=1)
    same(verdicts(trace), [])


@test
def a_worker_waits_for_its_creators_next_question():
    same(verdicts(talk(born=True, waits_first=True, creator=SERVER)), [])
    same(verdicts(talk(born=True, waits_first=True)), SLOW)
    same(verdicts(talk(born=True, creator=SERVER)), SLOW)


@test
def an_event_loop_must_be_seen_to_start_as_the_client_of_a_server_in_trouble():
    same(verdicts(talk(EPOLL, born=True, trouble=True)), [("client", 40, "preempted", "hog")])
    same(verdicts(talk(EPOLL, born=True)), [])
    same(verdicts(talk(EPOLL, trouble=True)), [])
    same(verdicts(talk(EPOLL, born=True, waits_first=True, trouble=True)), [])


@test
def a_condition_variable_needs_trouble_too():
    same(verdicts(on_condition(trouble=True)), [("client", 40, "preempted", "hog")])
    same(verdicts(on_condition(trouble=True, waits_first=True)), [("client", 40, "preempted", "hog")])
    same(verdicts(on_condition()), [])
    same(verdicts(on_condition(born=True, waits_first=True, trouble=True)), [])


@test
def some_sleeps_are_always_chosen():
    for stack in (TIMER, "inet_csk_accept", "n_tty_read", "do_wait", "sigsuspend", "worker_thread"):
        same(verdicts(talk(stack)), [], stack)


@test
def a_thread_keeps_its_busiest_sites():
    trace = talk()
    for number in range(20):
        trace.sleep(500 + number, CLIENT, f"driver_wait_{number}")
        trace.resume(500.1 + number, CLIENT)
    same(verdicts(trace), SLOW)


@test
def what_was_usual_is_kept_after_the_thread_is_forgotten():
    trace = talk()
    trace.exit(1100, CLIENT)
    for number in range(1100):
        child = Thread("child", 100 + number)
        trace.run(1200 + number / 1000, child)
        trace.exit(1200 + number / 1000, child)
    same(verdicts(trace), SLOW)


@test
def near_miss_a_service_that_the_other_first_set_to_work():
    reader, service = Thread("reader", 30), Thread("service", 31)
    for leads, expected in ((True, []), (False, ["service"])):
        trace = Trace()
        trace.end(0, 2)
        trace.resume(1, reader) if leads else trace.run(1, reader)
        for ms in (*range(2, 12), 412):
            trace.resume(ms, service, reader, 1)
            trace.sleep(ms, reader)
            trace.resume(ms + 0.5, reader, service)
            trace.sleep(ms + 0.5, service)
        trace.sleep(11.6, reader)
        trace.resume(411.6, reader)
        same([verdict[0] for verdict in trace.explain().verdicts], expected)


main()
