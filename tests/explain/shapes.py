#!/usr/bin/env python3
"""Incidents that are not one long delay among fast requests, and the three outcomes."""

import json

from recorded import (CONDITION, DISK, EAGAIN, FULL_PIPE, PI_FUTEX, PIPE, SERVER, SOCKET,
                      TIMED_LOCK, TIMER, Recording, Report, Thread, has, lacks, main, nanoseconds,
                      note, same, test, warm_server)

HOLDER, HOG = Thread("holder", 11, pid=10), Thread("hog", 30, 50)
PEER = "10.0.0.9:5432"


def summary(trace, *options):
    return Report(json.loads(trace.output("summary", "--format", "json", *options)))


def outcome(trace):
    return summary(trace).document["outcome"]


def gate(trace, condition):
    return trace.analyze("explain", "--fail-if", condition).returncode


def sums(report, work):
    return [(row["cause"], row["comm"], round(row["share"], 2))
            for row in report.tables["breakdown"] if row["work"] == work]


def locked_out(count, ms, usual=0, holder=HOLDER):
    trace, socket = warm_server(count=usual)
    trace.run(0, holder, 1)
    for start in range(100, 100 + count * (ms + 2), ms + 2):
        trace.receive(start, SERVER, socket)
        trace.futex_wait(start + 0.1, start + ms, SERVER, by=holder)
        trace.answer(start + ms, SERVER, socket)
    return trace


@test
def a_lock_does_not_become_usual_however_many_wait_for_it():
    for count, ms, usual in ((25, 300, 20), (25, 300, 0), (40, 30, 0)):
        report = summary(locked_out(count, ms, usual))
        same(report.verdicts, [("server", ms, "lock", "holder")])
        same([report.first("occurrences"), report.document["outcome"]], [[count], "stalled"])
        same(sums(report, "slow")[0][0], "lock")
    same(gate(locked_out(25, 300), "duration>50ms"), 3)


@test
def a_threads_name_does_not_overrule_a_known_mutex():
    report = locked_out(1, 300, 20, Thread("XWorker", 11, pid=10)).explain()
    same(report.verdicts, [("server", 300, "lock", "XWorker")])


def with_tail(ms, times=12):
    trace, socket = warm_server(count=0)
    for number in range(120):
        is_slow = number % 10 == 9 and number < 10 * times
        trace.serve(1 + 25 * number, SERVER, socket, ms if is_slow else 0.05)
    return trace


@test
def a_short_delay_counts_once_it_recurs_and_its_period_is_told():
    report = summary(with_tail(15))
    same([report.verdicts, report.first("occurrences")], [[("server", 15, "busy", "server")], [12]])
    has(report.words()[1], "it happened 12 times, about every 250 ms")
    same([outcome(with_tail(15, 4)), outcome(with_tail(9))], ["clear", "clear"])
    same(summary(with_tail(9)).document["quality"]["floor_ns"], 10e6)


@test
def a_gate_or_min_sets_the_floor():
    same([gate(with_tail(15, 1), f"duration>{ms}ms") for ms in (10, 16)], [3, 0])
    report = summary(with_tail(2), "--min", "1ms")
    same([report.first("occurrences"), report.document["quality"]["floor_ns"]], [[12], 1e6])


def overloaded(clients, each_ms, step=None):
    """Each client asks again as soon as it has its answer."""
    trace = Recording(SERVER)
    sockets = [trace.socket(SERVER, 5 + number, peer=f"10.0.0.7:{1000 + number}")
               for number in range(clients)]
    trace.run(0, SERVER)
    for socket in sockets:
        trace.read(0, SERVER, socket)
        trace.write(0, SERVER, socket)
        trace.arrive(0.01, socket, cpu=1)
    for number in range(3 * clients):
        socket, now = sockets[number % clients], 0.1 + number * each_ms
        trace.read(now, SERVER, socket)
        if step:
            step(trace, now)
        trace.write(now + each_ms - 0.01, SERVER, socket)
        if number < 2 * clients:
            trace.arrive(now + each_ms - 0.005, socket, cpu=1)
    trace.idle(0.1 + 3 * clients * each_ms, SERVER)
    return trace


@test
def under_overload_requests_are_queued_behind_others():
    trace = overloaded(150, 2)
    trace.samples(1, 900, SERVER, "render", "main")
    report = summary(trace)
    same([verdict[2] for verdict in report.verdicts], ["queued"])
    has(report.words()[0], "queued: it waited 298 ms for a worker to read it, behind 149 requests")
    has(report.words()[2], "speed up render")
    has(trace.output("summary"), "server (10) was overloaded: requests took up to 300 ms.")
    same(sums(report, "slow"), [("queued", "server", 0.99), ("busy", "server", 0.01)])
    same(report.tables["breakdown"][0]["function"], "render")


@test
def a_queue_says_what_held_the_workers_unless_that_was_imposed_on_them():
    def waits(stack, state):
        return lambda trace, now: (trace.sleep(now + 0.1, SERVER, stack, state=state),
                                   trace.resume(now + 9.9, SERVER))
    has(overloaded(30, 10, waits(TIMER, "S")).explain().words()[0], "was sleeping on a timer")
    same([row[2] for row in overloaded(30, 10, waits(DISK, "D")).explain().verdicts], ["block_io"])


@test
def a_request_that_one_thread_reads_may_wait_for_a_free_worker():
    trace, worker = Recording(SERVER), Thread("worker", 11, pid=10)
    trace.loop(SERVER)
    trace.run(0, worker, 1)
    for number in range(20):
        socket = trace.socket(SERVER, 5 + number, peer=f"10.0.0.7:{1000 + number}")
        trace.receive(1 + number / 10, SERVER, socket)
        trace.idle(1 + number / 10, SERVER)
        trace.write(11 + 10 * number, worker, socket)
    trace.futex_wait(202, None, worker, CONDITION)
    has(trace.explain().words()[0], "it waited 188 ms for a free worker, behind 19 requests")


@test
def a_sleep_on_a_condition_is_no_wait_for_whoever_then_has_the_interpreter():
    trace, socket = warm_server()
    trace.run(0, HOLDER, 1)
    trace.receive(100, SERVER, socket)
    trace.futex_wait(100, 400, SERVER, CONDITION, timeout=1, result=-110)
    trace.futex_wait(400.1, 400.3, SERVER, CONDITION, timeout=1, by=HOLDER)
    trace.answer(400.4, SERVER, socket)
    same(summary(trace).verdicts, [("server", 300.4, "busy", "server")])


@test
def a_timed_sleep_that_the_end_cuts_short_is_no_lock():
    trace, socket = warm_server()
    trace.receive(100, SERVER, socket)
    trace.futex_wait(100, None, SERVER, CONDITION, timeout=1)
    trace.end(400)
    lacks([cause for cause, *_ in sums(summary(trace), "slow")], "lock")


@test
def samples_show_the_computing_that_a_missing_switch_hides():
    trace, socket = warm_server()
    trace.receive(100, SERVER, socket)
    trace.run(110, Thread("silent", 900))
    trace._at(111, lambda: trace.current.update({0: SERVER}))
    trace.samples(112, 400, SERVER, "render")
    trace.answer(400, SERVER, socket)
    same(trace.explain().first("cause"), ["busy"])


def shifted(before, after):
    trace, socket = warm_server(count=0)
    for number in range(80):
        start = 1 + 20 * number
        trace.serve(start, SERVER, socket, before if number < 40 else after)
        trace.samples(start, start + 1, SERVER, "parse", "main")
        if number >= 40:
            trace.samples(start + 4, start + int(after), SERVER, "match_rules", "main")
    return trace


@test
def usual_work_that_becomes_slower_is_a_shift():
    trace = shifted(3, 15)
    report = summary(trace)
    same(report.first("kind", "cause", "duration_ns"), ["shift", "busy", 15e6])
    same([len(report.stalls), report.first("first_ns")], [1, [nanoseconds(801)]])
    has(report.first("code")[0], "match_rules")
    has(trace.output("summary"), "became slower: a usual request went from 3.00 ms to 15.0 ms.")
    for lengths in ((3, 6), (0.1, 1), (15, 3)):
        same(outcome(shifted(*lengths)), "clear")


@test
def requests_that_the_start_cuts_short_are_no_better_past():
    trace = Recording(SERVER)
    sockets = [trace.socket(SERVER, 5 + number, peer=f"10.0.0.7:{1000 + number}")
               for number in range(30)]
    unread = [("queued", 10, each.fd, "unread", each.local, each.peer, 0) for each in sockets]
    trace.scan(0, ("socket_queues", 1), *unread)
    trace.run(0, SERVER)
    for number in range(150):
        socket, now = sockets[number % 30], 0.1 + 10 * number
        trace.read(now, SERVER, socket)
        trace.write(now + 9.99, SERVER, socket)
        trace.arrive(now + 9.995, socket, cpu=1)
    report = summary(trace)
    same(report.first("cause"), ["queued"])
    lacks(report.words()[1], "went from")


@test
def a_shift_does_not_hide_a_long_stall():
    trace = shifted(3, 15)
    trace.serve(2000, SERVER, trace.socket(SERVER, 6), 600)
    same([row["kind"] for row in trace.explain().stalls], ["request", "shift"])


def with_short_calls():
    trace, socket = warm_server()
    call = trace.socket(SERVER, 6, "out", "10.0.0.1:999", PEER)
    trace.receive(100, SERVER, socket)
    for number in range(3000):
        now = 100 + number / 10
        trace.write(now, SERVER, call)
        trace.call(now, None, SERVER, "read", fd=6)
        trace.sleep(now, SERVER, SOCKET)
        trace.arrive(now + 0.04, call, wake=SERVER)
        trace.read(now + 0.04, SERVER, call, entered=True)
    return trace, socket


@test
def calls_are_at_least_so_many_if_a_part_of_the_stall_is_unknown():
    trace, socket = with_short_calls()
    trace.block(400, SERVER)
    trace.run(450, SERVER)
    trace.answer(450, SERVER, socket)
    has(summary(trace).words()[0], "in at least 3,000 calls")


@test
def thousands_of_short_calls_are_counted():
    trace, socket = with_short_calls()
    trace.answer(400, SERVER, socket)
    report = summary(trace)
    same(report.words()[0], f"remote: it waited for {PEER}, in 3,000 calls, which took 120 ms")
    same([report.tables["breakdown"][0][key] for key in ("count", "resource")], [3000, PEER])


@test
def a_collector_that_runs_in_any_thread_is_known_by_its_code():
    for function, cause in (("runtime.gcAssistAlloc", "gc"), ("main.encode", "busy")):
        trace, socket = warm_server()
        trace.serve(100, SERVER, socket, 200)
        trace.samples(100, 300, SERVER, function, "main.handle")
        same(trace.explain().first("cause"), [cause])


@test
def time_that_was_not_seen_gives_no_all_clear():
    trace, _ = warm_server()
    same([outcome(trace), gate(trace, "duration>50ms")], ["clear", 0])
    trace.lose(300, 0)
    trace.end(400)
    same([outcome(trace), gate(trace, "duration>50ms")], ["unknown", 3])
    has(trace.told(), "may have stalled: events were lost")


@test
def nor_does_a_delay_without_a_cause():
    trace, socket = warm_server()
    trace.receive(100, SERVER, socket)
    trace.block(100, SERVER)
    trace.resume(400, SERVER)
    trace.answer(400, SERVER, socket)
    same([outcome(trace), gate(trace, "duration>50ms")], ["unknown", 3])


@test
def nor_a_server_that_is_slow_throughout():
    trace, _ = warm_server(count=10, took=300, every=301)
    report = summary(trace)
    same([report.document["outcome"], sums(report, "usual")], ["unknown", [("busy", "server", 1)]])
    has(trace.output("summary"), "A usual request took 300 ms on average")


@test
def a_request_that_the_end_cuts_short_is_not_usual_and_took_at_least_that_long():
    for last, words in ((5, "A slow request took 300 ms"), (300, "A slow request took at least")):
        trace = locked_out(3, 300, usual=20)
        trace.receive(8000, SERVER, trace.socket(SERVER, 6, peer="10.0.0.8:1"))
        trace.futex_wait(8000.1, 8000 + last, SERVER, by=HOLDER)
        has(trace.output("breakdown"), words)
        has(trace.output("breakdown"), "A usual request took 100 us on average (20 of them)")


@test
def a_target_that_ends_is_told_with_its_signal_or_status():
    for ms, status, words in ((699, 6, "was killed by SIGABRT, 700 ms into the recording"),
                              (699, 3 << 8, "exited with status 3, 700 ms"),
                              (None, -1, "was a zombie")):
        trace, _ = warm_server()
        trace.notes.append(note("target_end", nanoseconds(ms) if ms else 0, 10, status))
        trace.end(700)
        has(trace.told(), words)
        same([outcome(trace), gate(trace, "duration>50ms")], ["unknown", 3])


@test
def a_crowd_of_busy_threads_takes_no_history_from_another():
    trace, socket = warm_server()
    for number in range(40000):
        trace.run(30 + number / 100, Thread("crowd", 100 + number % 64, 139), 1)
    trace.receive(15000, SERVER, socket)
    trace.block(15000, SERVER, DISK)
    for ms in range(15400, 15410):
        trace.resume(ms, SERVER)
        trace.block(ms + 0.5, SERVER, DISK)
    trace.resume(15410, SERVER)
    trace.answer(15410, SERVER, socket)
    same(trace.explain("--pid", "10").verdicts, [("server", 410, "block_io", None)])


@test
def one_incident_is_one_row():
    trace, socket = warm_server()
    other, late = trace.socket(SERVER, 6), trace.socket(SERVER, 7, local="10.0.0.1:81")
    trace.receive(100, SERVER, socket)
    trace.run(101, HOG)
    trace.arrive(110, other, cpu=1)
    trace.arrive(120, late, cpu=1)
    trace.sleep(400, HOG, then=SERVER)
    trace.write(401, SERVER, socket)
    for waiting in (other, late):
        trace.read(401, SERVER, waiting)
        trace.write(401, SERVER, waiting)
    trace.idle(401, SERVER)
    same(trace.explain().verdicts, [("server", 301, "preempted", "hog")])


@test
def a_server_that_stops_answering_hangs_though_its_loop_goes_on():
    trace, socket = warm_server()
    trace.receive(100, SERVER, socket)
    for ms in range(100, 1000, 100):
        trace.idle(ms, SERVER)
        trace.resume(ms + 100, SERVER)
        trace.stir(ms + 100, SERVER)
    same([outcome(trace), trace.explain().first("kind")], ["stalled", ["hang"]])


@test
def a_request_that_nothing_wakes_waits_for_the_one_thread_that_got_stuck():
    for stack, expected in ((FULL_PIPE, ("holder", "backpressure")), (TIMER, ("server", "lock"))):
        trace, socket = warm_server()
        trace.run(0, HOLDER, 1)
        trace.sleep(90, HOLDER, stack)
        trace.receive(100, SERVER, socket)
        trace.futex_wait(100, None, SERVER, CONDITION)
        trace.end(1000)
        report = trace.explain()
        same(report.first("kind", "comm"), ["hang", "server"])
        same((*(step[0] for step in report.path), *report.first("cause")), expected)


@test
def a_lock_between_background_threads_is_no_stall_of_a_server():
    trace, _ = warm_server()
    scrubber = Thread("scrubber", 12, pid=10)
    trace.run(0, HOLDER, 1)
    trace.run(0, scrubber, 2)
    trace.futex_wait(30, 330, scrubber, by=HOLDER, cpu=2)
    same([outcome(trace), gate(trace, "duration>100ms")], ["clear", 3])


@test
def a_join_is_no_lock_though_musl_gives_it_a_mutexs_arguments():
    for function, expected in (("pthread_timedjoin_np", []), ("pthread_mutex_timedlock", ["lock"])):
        trace = Recording(SERVER)
        trace.run(0, SERVER)
        trace.run(0, HOLDER, 1)
        trace.futex_wait(1, 301, SERVER, by=HOLDER)
        trace.wait_stack(1, 301, SERVER, f"libc.so:{function}", "main")
        trace.exit(301.1, HOLDER)
        same([verdict[2] for verdict in trace.explain().verdicts], expected)


@test
def two_descriptors_of_one_socket_are_one_connection():
    trace = Recording(SERVER)
    socket = trace.socket(SERVER, 5)
    trace.file(SERVER, 6, f"socket:[{socket.address}]", "network")
    trace.notes.append(note("socket", 10, 6, "in", socket.local, socket.peer, 80))
    trace.loop(SERVER)
    for ms in (1, 11, 21):
        trace.receive(ms, SERVER, socket)
        trace.answer(ms + 2, SERVER, 6)
    same(trace.requests(), [(1, 2, "in"), (11, 2, "in"), (21, 2, "in")])


@test
def a_listeners_drops_are_an_overflow_only_if_the_kernel_counted_one():
    for overflows, expected in ((7, ["network"]), (0, [])):
        trace, _ = warm_server()
        for ms, drops, counted in ((30, 2, 1), (1030, 102, 1 + overflows)):
            trace.scan(ms, ("socket_queues", 0),
                       ("listen_drops", 10, "10.0.0.1:80", drops, 99, counted))
        trace.end(1100)
        report = trace.explain()
        same([row["cause"] for row in report.stalls], expected)
        for row in report.stalls:
            has(row["verdict"], "the listen queue of 10.0.0.1:80 was full, and dropped 7 conn")


@test
def a_target_that_is_stopped_in_the_usual_way_passes_a_gate():
    for status, words in ((0, "exited with status 0"), (15, "was killed by SIGTERM")):
        trace, _ = warm_server()
        trace.notes.append(note("target_end", nanoseconds(699), 10, status))
        trace.end(700)
        has(trace.told(), f"Then it {words}")
        same([outcome(trace), gate(trace, "duration>50ms")], ["clear", 0])


@test
def a_period_that_ends_in_a_hang_is_not_clear():
    trace, socket = warm_server()
    trace.receive(100, SERVER, socket)
    trace.block(100, SERVER, DISK)
    trace.end(1500, cpu=1)
    trace.end(2500, cpu=1)
    periods = trace.output("explain", "--interval", "1s", "--format", "json").splitlines()
    same([json.loads(period)["outcome"] for period in periods], ["unknown", "unknown", "stalled"])


@test
def every_address_counts_towards_the_outcome():
    trace, _ = warm_server()
    other = trace.socket(SERVER, 6, local="10.0.0.1:81")
    for number in range(10):
        trace.serve(100 + 301 * number, SERVER, other, 300)
    for options in ((), ("--comm", "server")):
        same(summary(trace, *options).document["outcome"], "unknown")


@test
def no_row_hides_a_longer_stall_from_a_gate():
    trace = shifted(3, 15)
    trace.serve(2000, SERVER, trace.socket(SERVER, 6), 44)
    same(gate(trace, "duration>30ms"), 3)
    trace, socket = warm_server()
    trace.receive(100, SERVER, socket)
    trace.run(0, HOLDER, 1)
    for thread, start, end in ((SERVER, 100, 210), (HOLDER, 1000, 1200)):
        trace.block(start, thread, DISK)
        trace.resume(end, thread, cpu=int(thread is HOLDER))
    trace.answer(210, SERVER, socket)
    same([verdict[1] for verdict in trace.explain().verdicts], [200, 110])


@test
def a_shift_that_is_over_is_told_so_and_then_forgotten():
    trace = shifted(3, 15)
    socket = trace.socket(SERVER, 6)
    for number in range(100):
        trace.serve(1610 + 20 * number, SERVER, socket, 12 if number == 80 else 3)
    has(trace.told(), "became slower for a time")
    last = trace.output("explain", "--interval", "1s", "--format", "json").splitlines()[-1]
    same(json.loads(last)["outcome"], "clear")


@test
def an_idle_threads_condition_is_no_lock_whatever_its_arguments():
    for function, expected in (("cond_wait", "clear"), ("rwlock_wrlock", "stalled")):
        trace = Recording(SERVER)
        trace.run(0, SERVER)
        trace.futex_wait(1, None, SERVER, TIMED_LOCK)
        trace.wait_stack(1, 900, SERVER, "libc.so:futex_wait", f"libc.so:pthread_{function}")
        same(outcome(trace), expected)


@test
def a_workers_long_turn_is_no_stall_while_the_others_answer():
    for others_answer, expected in ((True, "clear"), (False, "stalled")):
        trace, _ = warm_server()
        worker = Thread("server", 12)
        socket = trace.socket(worker, 5)
        trace.know(worker, parent=SERVER, is_target=True)
        trace.loop(worker, 1)
        trace.resume(100, SERVER)
        trace.stir(100, SERVER)
        trace.idle(400, SERVER)
        for ms in range(110, 400, 20) if others_answer else ():
            trace.serve(ms, worker, socket, cpu=1)
        same(outcome(trace), expected)


@test
def a_poll_that_ends_in_a_refused_write_waited_for_its_reader():
    trace, socket = warm_server()
    log, reader = trace.socket(SERVER, 6, "out", "10.0.0.1:999", PEER), Thread("reader", 20)
    trace.run(0, reader, 1)
    trace.receive(100, SERVER, socket)
    trace.write(100, SERVER, log, EAGAIN)
    trace.idle(100, SERVER)
    trace.resume(500, SERVER, reader)
    trace.stir(500, SERVER)
    trace.write(500, SERVER, log)
    trace.answer(500, SERVER, socket)
    same(trace.explain().verdicts, [("server", 400, "backpressure", "reader")])


@test
def work_that_waits_for_a_mutex_is_told_of_the_lock_whomever_its_holder_calls():
    helper = Thread("helper", 20)
    for by, awaited in ((helper, "on helper (20)"), (None, f"for {PEER}")):
        trace, socket = warm_server()
        call = trace.socket(HOLDER, 6, "out", "10.0.0.1:999", PEER)
        trace.run(0, HOLDER, 1)
        trace.run(0, helper, 2)
        if not by:
            trace.write(99, HOLDER, call)
            trace.call(99, None, HOLDER, "read", fd=6)
        trace.sleep(99, HOLDER, PIPE if by else SOCKET)
        if by:
            trace.resume(399, HOLDER, by, cpu=1)
        else:
            trace.arrive(399, call, wake=HOLDER, cpu=1)
            trace.read(399, HOLDER, call, entered=True)
        trace.receive(100, SERVER, socket)
        trace.futex_wait(100.1, 400, SERVER, by=HOLDER)
        trace.answer(400, SERVER, socket)
        report = summary(trace)
        same(report.verdicts[0], ("server", 300, "lock", "holder"))
        has(report.words()[0], f"held by holder (11), which was waiting {awaited}")


def proxy(clients, connections, calls):
    """An event loop gives each request a connection, on which it makes CALLS calls of 4 ms."""
    trace, _ = warm_server(count=50, every=0.5)
    waiting = [trace.socket(SERVER, 10 + n, peer=f"10.0.0.7:{1000 + n}") for n in range(clients)]
    pool = [trace.socket(SERVER, 200 + n, "out", f"10.0.0.1:{900 + n}", PEER)
            for n in range(connections)]
    users = [None] * connections
    for number, socket in enumerate(waiting):
        trace.receive(30 + number / 100, SERVER, socket)
        trace.idle(30 + number / 100, SERVER)
    for turn in range(240):
        for number, call in enumerate(pool):
            now = 32 + 4 * turn + number
            trace.arrive(now, call, wake=SERVER)
            trace.stir(now, SERVER)
            if turn:
                trace.read(now, SERVER, call)
            if turn % calls == 0:
                if done := users[number]:
                    trace.write(now, SERVER, done)
                    waiting.append(done)
                users[number] = waiting.pop(0)
            trace.write(now + 0.01, SERVER, call)
            trace.idle(now + 0.01, SERVER)
            if turn and turn % calls == 0:
                trace.receive(now + 0.1, SERVER, done)
                trace.idle(now + 0.1, SERVER)
    return summary(trace)


@test
def requests_wait_for_a_pool_only_if_there_are_more_of_them_than_calls():
    pooled = proxy(60, 3, 1)
    has(pooled.words()[0], "for a pooled connection")
    same([(cause, share) for cause, _, share in sums(pooled, "slow")[1:2]], [("remote", 0.05)])
    has(proxy(3, 3, 30).words()[0], f"remote: it waited for {PEER}, in 30 calls")


@test
def a_thread_that_another_suspends_in_mid_request_waits_for_a_collection():
    for waker, cause in ((HOLDER, "gc"), (HOG, "waiting_on_task")):
        trace, socket = warm_server()
        trace.run(0, waker, 1)
        trace.receive(100, SERVER, socket)
        trace.sleep(100, SERVER, "sigsuspend")
        trace.resume(400, SERVER, waker)
        trace.answer(400, SERVER, socket)
        same(summary(trace).verdicts, [("server", 300, cause, waker.name)])


@test
def among_long_polls_a_connection_must_have_shown_that_it_is_prompt():
    for prompt, expected in ((6, "clear"), (20, "stalled")):
        trace, _ = warm_server()
        worker, other = trace.socket(SERVER, 6), trace.socket(SERVER, 7)
        for number in range(prompt):
            trace.serve(30 + number, SERVER, worker)
        for socket, start, end in ((other, 100, 400), (other, 401, 700), (worker, 701, 900)):
            trace.receive(start, SERVER, socket)
            trace.idle(start, SERVER)
            trace.resume(end, SERVER)
            trace.stir(end, SERVER)
            trace.answer(end, SERVER, socket)
        same(outcome(trace), expected)


@test
def an_eighth_of_the_requests_are_no_long_polls_though_some_are_a_connections_first():
    trace, _ = warm_server()
    sockets = [trace.socket(SERVER, 6 + number) for number in range(9)]
    for turn in range(6):
        for number, socket in enumerate([*sockets[:3], sockets[3 + turn]]):
            start = 100 + 400 * turn + 10 * number
            for prompt in range(7 if number < 3 else 0):
                trace.serve(start + prompt, SERVER, socket)
            trace.receive(start + 8, SERVER, socket)
            trace.idle(start + 8, SERVER)
            trace.resume(start + 358, SERVER)
            trace.stir(start + 358, SERVER)
            trace.answer(start + 358, SERVER, socket)
    same(outcome(trace), "stalled")


@test
def a_hung_request_is_with_the_worker_that_was_handed_it():
    trace, socket = warm_server()
    trace.run(0, HOLDER, 1)
    trace.futex_wait(0, 100.1, HOLDER, CONDITION, by=SERVER, cpu=1)
    trace.receive(100, SERVER, socket)
    trace.idle(100.2, SERVER)
    trace.futex_wait(100.3, None, HOLDER, CONDITION, address=0x100)
    trace.end(1000)
    report = summary(trace)
    same(report.first("kind", "cause"), ["hang", "lock"])
    same(max(report.path, key=lambda step: step[2])[0], "holder")


@test
def a_convoy_is_one_line_of_the_path():
    trace, socket = warm_server()
    workers = [Thread("server", 11 + number, pid=10) for number in range(9)] + [SERVER]
    trace.run(0, workers[0], 1)
    trace.receive(100, SERVER, socket)
    for number, worker in enumerate(workers[1:], 1):
        cpu = 0 if worker is SERVER else 1 + number % 2
        if cpu:
            trace.run(100, worker, 3)
        trace.sleep(100, worker, PI_FUTEX)
        trace.resume(100 + 30 * number, worker, workers[number - 1], cpu)
        trace.sleep(100 + 30 * number, workers[number - 1], TIMER)
    trace.answer(371, SERVER, socket)
    has(trace.told(), "woken by server (19), one of 7 or more that waited so")
    same(trace.told().count("priority-inheriting futex"), 1)


@test
def an_idle_servers_short_waits_are_no_stall():
    for listens, ms, expected in ((1, 20, "clear"), (1, 60, "stalled"), (0, 20, "stalled")):
        trace = Recording(SERVER)
        trace.run(0, SERVER)
        trace.run(0, HOLDER, 1)
        if listens:
            trace.scan(1, ("socket_queues", 0), ("listen_drops", 10, "10.0.0.1:80", 0, 99, 0))
        trace.futex_wait(10, 10 + ms, SERVER, by=HOLDER)
        document = summary(trace).document
        same([document["outcome"], document["quality"]["floor_ns"]],
             [expected, 50e6 if listens else 5e6])


@test
def a_long_poll_that_is_older_than_the_recording_is_parked():
    trace, _ = warm_server(count=40, every=20)
    old = trace.socket(SERVER, 6, peer="10.0.0.8:1")
    trace.notes += [note("socket_queues", 1),
                    note("queued", 10, 6, "unanswered", "10.0.0.1:80", "10.0.0.8:1",
                         nanoseconds(-500))]
    trace.resume(810, SERVER)
    trace.stir(810, SERVER)
    trace.write(810, SERVER, old, 100)
    same(outcome(trace), "clear")
    has(trace.told(), "1 parked")


@test
def one_that_was_given_up_or_retransmitted_is_not_open():
    trace, socket = warm_server()
    trace.receive(100, SERVER, socket)
    trace.call(400, 400, SERVER, "close", fd=socket.fd)
    trace.end(500)
    text = trace.output("summary")
    has(text, "closed without an answer")
    lacks(text, "more open")

    trace, socket = warm_server()
    trace.run(0, HOLDER, 1)
    trace.fire(320, HOLDER, "tcp_retransmit_skb", state=1, **socket.fields())
    trace.end(2000)
    lacks(trace.output("summary"), "more open")
    same(summary(trace).first("cause", "out_of"), ["network", 20])


@test
def a_summary_counts_open_requests_and_calls_no_long_poll_slow():
    trace, socket = warm_server()
    trace.run(0, HOLDER, 1)
    for start in range(100, 1700, 302):
        trace.receive(start, SERVER, socket)
        if start > 1600:
            trace.idle(start + 0.1, SERVER)
            continue
        trace.futex_wait(start + 0.1, start + 300, SERVER, by=HOLDER)
        trace.answer(start + 300, SERVER, socket)
    trace.end(1810)
    text = trace.output("summary")
    has(text, "25 requests to")
    has(text, "; 1 more open")
    same(len(summary(trace).tables["stalls"]), 1)

    trace, _ = warm_server()
    poller = trace.socket(SERVER, 6)
    for start in range(100, 1000, 301):
        trace.receive(start, SERVER, poller)
        trace.idle(start, SERVER)
        trace.resume(start + 300, SERVER)
        trace.stir(start + 300, SERVER)
        trace.answer(start + 300, SERVER, poller)
    same([word in trace.output("summary") for word in ("3 parked", "A slow", "A usual")],
         [True, False, True])


@test
def whoever_passes_on_a_busy_mutex_did_not_hold_it_while_idle():
    trace, socket = warm_server()
    other, own = Thread("other", 12, pid=10), trace.socket(SERVER, 6)
    trace.loop(HOLDER, 1)
    trace.run(0, other, 2)
    trace.receive(100, SERVER, socket)
    trace.futex_wait(100, 150, SERVER, CONDITION, by=other)
    trace.wait_stack(100, 150, SERVER, "libc.so:futex_wait", "libc.so:pthread_rwlock_wrlock")
    trace.receive(390, HOLDER, own, cpu=1)
    trace.futex_wait(160, 400, SERVER, CONDITION, by=HOLDER)
    trace.wait_stack(160, 400, SERVER, "libc.so:futex_wait", "libc.so:pthread_rwlock_wrlock")
    trace.answer(400, SERVER, socket)
    same(summary(trace).verdicts, [("server", 300, "lock", "other")])


@test
def a_pipeline_of_calls_counts_from_its_first_if_the_answer_is_to_them_all():
    for answer_size, expected in ((40, 90e6), (10, 30e6)):
        trace = Recording(SERVER)
        call = trace.socket(SERVER, 6, "out", "10.0.0.1:999", PEER)
        trace.loop(SERVER)
        for ms in (1, 10, 30, 50, 70):
            trace.resume(ms, SERVER)
            trace.stir(ms, SERVER)
            trace.write(ms, SERVER, call, 30)
            trace.idle(ms, SERVER)
            if ms in (1, 70):
                answered = 2 if ms == 1 else 100
                trace.arrive(answered, call, wake=SERVER)
                trace.stir(answered, SERVER)
                trace.read(answered, SERVER, call, 10 if ms == 1 else answer_size)
                trace.idle(answered, SERVER)
        endpoints = json.loads(trace.output("requests", "--format", "json"))["tables"]["endpoints"]
        same(endpoints[0]["max_ns"], expected)


@test
def a_loops_long_turn_is_no_queue_in_whichever_order_the_backlog_is_read():
    trace, _ = warm_server(count=140, every=0.2)
    sockets = [trace.socket(SERVER, 10 + n, peer=f"10.0.0.7:{1000 + n}") for n in range(10)]
    for socket in sockets:
        trace.serve(30 + socket.fd, SERVER, socket)
    trace.resume(100, SERVER)
    trace.stir(100, SERVER)
    trace.call(200, 200, SERVER, "epoll_wait", 10, fd=4)
    for number, socket in enumerate(reversed(sockets)):
        trace.arrive(199 - 10 * number, socket, cpu=1)
        trace.read(200 + number / 10, SERVER, socket)
        trace.write(200.05 + number / 10, SERVER, socket)
    trace.idle(201, SERVER)
    same([(row["kind"], row["cause"]) for row in summary(trace).stalls], [("request", "busy")])


@test
def requests_that_were_slow_together_are_counted_together_whatever_their_paths():
    trace, _ = warm_server()
    trace.run(0, HOLDER, 3)
    for number in range(3):
        worker = Thread("worker", 20 + number, pid=10)
        socket = trace.socket(SERVER, 10 + number, peer=f"10.0.0.7:{1000 + number}")
        trace.loop(worker, 1)
        trace.receive(100 + number, worker, socket, cpu=1)
        if number:
            trace.futex_wait(100.5 + number, 400 + number, worker, by=HOLDER, cpu=1)
        else:
            trace.sleep(100.5, worker, TIMER)
            trace.resume(400, worker, cpu=1)
        trace.answer(400.5 + number, worker, socket)
    trace.sleep(100, HOLDER, PIPE)
    trace.resume(400.2, HOLDER, Thread("worker", 20, pid=10), 3)
    same([row["occurrences"] for row in summary(trace).stalls], [3])


@test
def an_answer_that_tcp_holds_back_is_a_stall_once_a_scan_has_met_two():
    for count, expected in (1, []), (3, [("network", "10.0.0.7:5000", 2)]):
        trace, _ = warm_server()
        trace.scan(500, *[("unsent", 10, "10.0.0.7:5000", nanoseconds(470))] * count)
        trace.end(600)
        same([(row["cause"], row["resource"], row["occurrences"]) for row in summary(trace).stalls],
             expected)


@test
def a_sleep_that_nothing_ended_is_not_told_as_one_that_a_timer_did():
    trace, socket = warm_server()
    trace.receive(100, SERVER, socket)
    trace.futex_wait(101, 131, SERVER, CONDITION, timeout=1)
    trace.futex_wait(160, None, SERVER, CONDITION)
    trace.end(2160)
    has(trace.told(), "2.00 s  sleeping: waiting on a futex, no wakeup seen")


@test
def a_push_just_after_the_start_answers_no_older_message():
    trace, _ = warm_server(count=0)
    socket = trace.socket(SERVER, 6, peer="10.0.0.7:6")
    trace.notes.append(note("queued", 10, 6, "unanswered", socket.local, socket.peer, 1))
    trace.resume(9, SERVER)
    trace.stir(9, SERVER)
    trace.answer(9, SERVER, socket)
    same(trace.requests(), [])


@test
def requests_that_lie_unread_while_their_worker_waits_for_another_client_are_not_parked():
    trace, idler = warm_server()
    sockets = [trace.socket(SERVER, 10 + n, peer=f"10.0.0.7:{1000 + n}") for n in range(5)]
    for start in range(100, 1000, 300):
        trace.receive(start + 290, SERVER, idler)
        trace.write(start + 290, SERVER, idler)
        for number, socket in enumerate(sockets):
            trace.arrive(start + number, socket, cpu=1)
            trace.read(start + 291 + number, SERVER, socket)
            trace.write(start + 291.1 + number, SERVER, socket)
        trace.idle(start + 299, SERVER, "poll")
    has(summary(trace).words()[0], "while server waited for another client")


@test
def a_long_poll_is_parked_though_a_newborn_thread_answers_it():
    trace, _ = warm_server()
    socket = trace.socket(SERVER, 6)
    trace.run(0, HOLDER, 1)
    for tid, start in (20, 100), (21, 402):
        trace.receive(start, SERVER, socket)
        for step in range(2900):
            ms = start + step / 10
            trace.futex_wait(ms, ms + 0.09, SERVER, CONDITION, by=HOLDER)
        worker = Thread("worker", tid, pid=10)
        trace.create(start + 299, worker, SERVER)
        trace.idle(start + 299, SERVER)
        trace.run(start + 299, worker, 2)
        trace.answer(start + 300, worker, socket)
    trace.end(800)
    same([row["cause"] for row in summary(trace).stalls if row["kind"] == "request"], [])


main()
