#!/usr/bin/env python3
"""Which requests, calls and turns are stalls, and which other waits of a server are."""

from recorded import *

WORKER, HOG = Thread("worker", 11, pid=10), Thread("hog", 30)


def after_usual(took, **usual):
    trace, socket = warm_server(**usual)
    trace.serve(10000, SERVER, socket, took)
    return trace


def lengths(trace, *options):
    return [verdict[1] for verdict in trace.explain(*options).verdicts]


@test
def the_summary_says_first_that_the_target_stalled():
    trace = after_usual(400)
    has(trace.output("summary", "--relative"), "server (10) stalled, for up to 400 ms.\n"
                                 "21 requests to 10.0.0.1:80: p50 100 us, p99 400 ms, max 400 ms\n\n"
                                 "#1 server (10) took 400 ms over a request from 10.0.0.7:5000 at 10.001000, 1 of 21 requests\n")
    same(trace.explain().first("is_target", "pid", "culprit_pid", "kind", "confidence"), [True, 10, 10, "request", "observed"])


@test
def a_healthy_server_did_not_stall():
    told = after_usual(19.9).told()
    has(told, "server (10) did not stall: in 10.0 s, delays of 10.0 ms or more were too few or too short to count.\n21 requests")
    has(after_usual(9).told(), "server (10) did not stall: no request took 10.0 ms, in 10.0 s.\n21 requests")
    lacks(told, "No stalls")


@test
def one_small_outlier_is_no_stall_unless_the_server_is_named():
    trace = after_usual(49.9)
    same([lengths(trace), lengths(after_usual(50)), lengths(trace, "--pid", "10")], [[], [50], [49.9]])


@test
def or_a_gate_asks_for_it():
    same([after_usual(30).analyze("explain", "--fail-if", gate).returncode for gate in ("duration>25ms", "occurrences>0")], [3, 0])


@test
def slow_is_five_times_the_median():
    for count in (5, 200):
        for took, expected in ((145, []), (155, [155])):
            same(lengths(uniform(count, 30, took)), expected)


def uniform(count, usual, took, slower=()):
    trace, socket = warm_server(count=count, took=usual, every=usual + 1)
    for number, ms in enumerate([*slower, took]):
        trace.serve(10000 + 200 * number, SERVER, socket, ms)
    return trace


@test
def and_five_times_the_tail_up_to_a_limit():
    for tail, took, expected in ((15, 70, []), (15, 80, [80]), (30, 99, []), (30, 100, [100])):
        same(lengths(uniform(20, 4, took, [tail] * 3)), expected)


@test
def with_nothing_to_compare_it_takes_a_plainly_long_one():
    same([lengths(uniform(0, 1, took)) for took in (99, 100)], [[], [100]])


@test
def min_takes_any_request():
    same(lengths(after_usual(2), "--min", "1ms"), [2])


@test
def it_counts_the_others_that_waited_and_tells_them_once():
    trace, socket = warm_server()
    others = [trace.socket(SERVER, 6 + number, peer=f"10.0.0.8:{number + 1}") for number in range(3)]
    trace.serve(100, SERVER, socket, 60)
    trace.receive(200, SERVER, socket)
    for number, other in enumerate(others):
        trace.arrive(210 + number, other, cpu=1)
    trace.write(600, SERVER, socket)
    for other in others:
        trace.read(600, SERVER, other)
        trace.write(600, SERVER, other)
    trace.idle(600, SERVER)
    report = trace.explain()
    same(report.verdicts, [("server", 400, "busy", "server")])
    has(report.words()[1], "3 other requests waited too; it happened 2 times; the usual time is 100 us")
    same(report.tables["causes"][0]["count"], 5)


def long_turn(ms, serves=True, turns=20, during=None, poll="epoll_wait", usual=0.1):
    trace, _ = warm_server(count=20 if serves else 0)
    for number in range(turns):
        trace.resume(50 + 10 * number, SERVER)
        trace.stir(50 + 10 * number, SERVER, poll if number else "epoll_wait")
        trace.idle(50 + 10 * number + usual, SERVER, poll)
    trace.resume(1000, SERVER)
    trace.stir(1000, SERVER, poll)
    if during:
        trace.sleep(1001, SERVER, during)
        trace.resume(999 + ms, SERVER)
    if ms:
        trace.idle(1000 + ms, SERVER, poll)
    return trace


@test
def a_long_turn_is_a_stall_though_it_only_ran():
    report = long_turn(60).explain()
    same([report.verdicts, report.first("kind")], [[("server", 60, "busy", "server")], ["run"]])
    has(long_turn(60).told(), "server (10) took 60.0 ms over one turn of its event loop")
    same(lengths(long_turn(49)), [])


@test
def a_loop_that_serves_nobody_needs_more():
    same([lengths(long_turn(ms, False, **scene)) for ms, scene in
          ((100, {}), (99, {}), (100, {"turns": 9}), (100, {"usual": 5.1}), (100, {"poll": "poll"}))],
         [[100], [], [], [], [100]])


@test
def a_sleep_for_more_work_ends_a_turn():
    same([bool(lengths(long_turn(200, False, during=stack, poll=poll))) for stack, poll in
          ((TIMER, "epoll_wait"), (TIMER, "poll"), (FUTEX, "epoll_wait"), (PIPE, "epoll_wait"))], [True, False, False, False])
    same(long_turn(200, False, during=KERNEL_MUTEX).explain().first("kind", "cause"), ["run", "lock"])


@test
def nor_is_it_a_loop_if_other_threads_poll_for_it():
    for fd, expected in ((4, []), (8, [200])):
        trace = long_turn(200)
        trace.run(30, WORKER, 1)
        trace.idle(30, WORKER, fd=fd)
        same(lengths(trace), expected)


@test
def a_turn_that_never_ends_is_a_hang_of_a_server_only():
    for serves, expected in ((True, ["hang"]), (False, [])):
        trace = long_turn(0, serves)
        trace.end(2000)
        same([row["kind"] for row in trace.explain().stalls], expected)
    trace = long_turn(0)
    trace.sleep(1001, SERVER, FUTEX)
    trace.end(2000)
    same(lengths(trace), [])


@test
def a_servers_background_process_may_take_its_time():
    for thread, expected in ((WORKER, [201]), (Thread("helper", 12), [])):
        trace, _ = warm_server()
        trace.know(thread, is_target=True)
        trace.run(30, thread, 1)
        for ms in [*range(31, 45), 245]:
            trace.call(ms, ms + 0.99 * (ms < 44), thread, "poll")
        same(lengths(trace), expected)


def background(ms, stack, state="D", thread=WORKER):
    trace, _ = warm_server()
    trace.run(100, thread, 1)
    trace.sleep(101, thread, stack, state=state)
    trace.resume(101 + ms, thread, cpu=1)
    return trace


@test
def a_servers_other_waits_count_from_the_length_of_a_slow_request():
    same([lengths(background(ms, KERNEL_MUTEX)) for ms in (49, 50)], [[], [50]])
    same([lengths(background(ms, DISK)) for ms in (99, 100)], [[], [100]])
    same(lengths(background(9, DISK), "--tid", "11"), [9])
    same(lengths(background(60, DISK), "--tid", "11"), [60])
    same(lengths(background(9, DISK, thread=Thread("audio", 11, real_time(5), 10))), [9])
    same(lengths(background(9, DISK, thread=HOG)), [9])


@test
def waits_for_a_cpu_and_turns_with_equals_only_when_plainly_long():
    for ms, expected in ((99, []), (100, [100])):
        trace, socket = warm_server()
        trace.run(90, HOG)
        trace.arrive(100, socket, cpu=1)
        trace.wake(100, SERVER, cpu=1)
        trace.sleep(100 + ms, HOG, then=SERVER)
        trace.stir(100 + ms, SERVER)
        trace.read(100 + ms, SERVER, socket)
        trace.answer(100 + ms, SERVER, socket)
        same(lengths(trace), expected)


def held(*requests, end=None, apart=True):
    """The loop answers each (start, end) when a timer wakes it, on a connection APART from the others."""
    trace, socket = warm_server()
    socket = trace.socket(SERVER, 6) if apart else socket
    for start, stop in requests:
        trace.receive(start, SERVER, socket)
        trace.idle(start, SERVER)
        if stop:
            trace.resume(stop, SERVER)
            trace.stir(stop, SERVER)
            trace.answer(stop, SERVER, socket)
    if end:
        trace.end(end)
    return trace, socket


@test
def requests_that_the_server_holds_most_of_the_time_are_long_polls():
    trace, _ = held((100, 400), (401, 700), end=1000)
    same(lengths(trace), [])
    has(trace.told(), "2 parked, as long polls are")
    same(lengths(held((100, 400), (401, 700), end=1300)[0]), [300])
    same(lengths(held((100, 900), end=1000)[0]), [800])
    same(lengths(held((100, 400), (401, 700), end=1000, apart=False)[0]), [300])


@test
def an_unanswered_request_is_a_hang_if_its_thread_does_nothing_else():
    same(held((100, None), end=1000)[0].explain().first("kind", "confidence", "duration_ns"), ["hang", "guess", 900e6])
    trace, _ = held((100, None), end=1000)
    trace.resume(200, SERVER)
    trace.stir(200, SERVER)
    trace.idle(200, SERVER)
    same(lengths(trace), [])
    trace, usual = warm_server()
    trace.serve(900, SERVER, usual)
    trace.receive(100, SERVER, socket := trace.socket(SERVER, 6))
    trace.read(100, SERVER, socket, EAGAIN)
    trace.idle(100, SERVER)
    trace.end(1000)
    same(lengths(trace), [])


@test
def one_that_spins_for_ever_is_busy():
    trace, socket = warm_server()
    trace.receive(100, SERVER, socket)
    trace.end(1000)
    same([trace.explain().verdicts, trace.explain().first("kind")], [[("server", 900, "busy", "server")], ["hang"]])


@test
def a_wait_is_left_out_if_a_request_of_that_time_tells_of_it():
    for start, expected in ((90, [100]), (500, [150, 100])):
        trace, socket = warm_server()
        trace.receive(100, SERVER, socket)
        trace.block(100, SERVER, KERNEL_MUTEX)
        trace.resume(200, SERVER)
        trace.answer(200, SERVER, socket)
        trace.run(start, WORKER, 1)
        trace.block(start, WORKER, KERNEL_MUTEX)
        trace.resume(start + 150, WORKER, cpu=1)
        same(lengths(trace), expected)


@test
def the_request_that_held_the_lock_is_a_part_of_that_incident():
    trace, socket = warm_server()
    other = trace.socket(SERVER, 6)
    trace.loop(WORKER, 1)
    trace.receive(100, WORKER, other, cpu=1)
    trace.receive(110, SERVER, socket)
    trace.futex_wait(110, 500, SERVER, by=WORKER)
    trace.answer(501, SERVER, socket)
    trace.answer(501, WORKER, other)
    same(trace.explain().verdicts, [("server", 391, "lock", "worker")])


@test
def a_wait_for_a_mutex_is_a_part_of_a_turn():
    trace = long_turn(0, False)
    trace.run(0, WORKER, 1)
    trace.futex_wait(1001, 1199, SERVER, by=WORKER)
    trace.idle(1200, SERVER)
    same(trace.explain().first("kind", "cause", "culprit_comm"), ["run", "lock", "worker"])


def blocked_twice(first, second, socket_of_second=None, worker=SERVER):
    trace, socket = warm_server()
    if worker is not SERVER:
        trace.loop(worker, 1)
    for ms, stack, thread, connection in ((100, first, SERVER, socket), (1000, second, worker, socket_of_second or socket)):
        connection = connection(trace) if callable(connection) else connection
        trace.receive(ms, thread, connection, cpu=int(thread is not SERVER))
        trace.block(ms, thread, stack)
        trace.resume(ms + 200, thread, cpu=int(thread is not SERVER))
        trace.answer(ms + 200, thread, connection)
    return [(row["cause"], row["occurrences"]) for row in trace.explain().stalls]


@test
def requests_are_alike_by_their_address_and_cause_whichever_thread_answers():
    same(blocked_twice(DISK, DISK, worker=WORKER), [("block_io", 2)])
    same(blocked_twice(DISK, KERNEL_MUTEX), [("block_io", 1), ("lock", 1)])
    same(blocked_twice(DISK, DISK, lambda trace: trace.socket(SERVER, 6, local="10.0.0.1:81")), [("block_io", 1)] * 2)


@test
def a_wait_with_another_cause_or_of_another_program_is_no_repetition():
    for thread, stack in ((WORKER, DISK), (HOG, KERNEL_MUTEX)):
        trace, socket = warm_server()
        trace.receive(100, SERVER, socket)
        trace.block(100, SERVER, KERNEL_MUTEX)
        trace.run(100, thread, 1)
        trace.block(100, thread, stack)
        trace.resume(220, thread, cpu=1)
        trace.resume(300, SERVER)
        trace.answer(300, SERVER, socket)
        same(lengths(trace), [200, 120])


@test
def a_server_is_not_judged_by_inferred_waits():
    for served, expected in ((20, []), (0, [300])):
        trace, _ = warm_server(count=served)
        other = Thread("other", 12, pid=10)
        trace.run(0, WORKER, 1)
        trace.run(0, other, 2)
        trace.sleep(1, WORKER, TIMER)
        trace.resume(99, WORKER, cpu=1)
        trace.sleep(100, WORKER, FUTEX)
        trace.resume(400, WORKER, other, 1)
        same(lengths(trace), expected)


@test
def the_busiest_addresses_are_told_first():
    trace, socket = warm_server()
    admin = trace.socket(SERVER, 6, local="10.0.0.1:1")
    trace.serve(50, SERVER, admin)
    trace.serve(100, SERVER, socket, 40)
    trace.serve(200, SERVER, socket, 30)
    told = trace.told()
    has(told, "max 40.0 ms\n1 request to 10.0.0.1:1: p50")


@test
def long_requests_that_are_the_threads_own_work_are_no_long_polls():
    trace, _ = warm_server()
    socket = trace.socket(SERVER, 6)
    for ms in (100, 401):
        trace.serve(ms, SERVER, socket, 300)
    same(lengths(trace), [300])


@test
def a_stall_that_recurs_says_how_often():
    trace, socket = warm_server()
    for start in (10000, 18000, 26000):
        trace.serve(start, SERVER, socket, 400)
    has(trace.explain().words()[1], "it happened 3 times, about every 8.00 s")


@test
def times_that_were_missed_do_not_multiply_the_period():
    trace, socket = warm_server()
    for start in (10000, 18000, 22000, 30000, 38000):
        trace.serve(start, SERVER, socket, 400)
    has(trace.explain().words()[1], "it happened 5 times, about every 4.00 s")


@test
def a_wait_for_a_client_is_idleness():
    same(after_usual(1).explain("--tid", "10", "--at", "109").words()[0], "idle: it waited for a client's next request")


def with_many_flushes(first_ms):
    """A request that sleeps for FIRST_MS, and then waits for the disk more often than a thread's history holds."""
    trace, socket = warm_server()
    trace.receive(1000, SERVER, socket)
    trace.sleep(1000, SERVER, TIMER)
    trace.resume(1000 + first_ms, SERVER)
    for number in range(8000):
        trace.block(1000.01 + first_ms + number / 10, SERVER, DISK)
        trace.resume(1000.1 + first_ms + number / 10, SERVER)
    trace.answer(1801 + first_ms, SERVER, socket)
    return trace.explain()


@test
def countless_short_steps_are_added_up():
    same(with_many_flushes(1).first("kind", "duration_ns", "cause"), ["request", 802e6, "block_io"])


@test
def and_a_long_one_before_them_is_not_forgotten():
    same(with_many_flushes(3000).path[0][1:3], ("sleeping", 3000))


main()
