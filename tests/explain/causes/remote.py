#!/usr/bin/env python3
"""A request waits for a call: to a process that the trace shows, or to one that it does not."""

from recorded import *

UPSTREAM, CLIENT = Thread("upstream", 20), Thread("client", 10)
PEER = "10.0.0.9:5432"


def proxied(by=None, start=101, end=499, others=0, retransmits=(), blocking=False):
    trace, socket = warm_server()
    call = trace.socket(SERVER, 6, "out", "10.0.0.1:999", PEER)
    other = trace.socket(SERVER, 7)
    trace.resume(50, SERVER)
    trace.stir(50, SERVER)
    trace.write(50, SERVER, call)
    trace.read(50, SERVER, call)
    trace.idle(50, SERVER)
    trace.run(0, UPSTREAM, 1)
    trace.receive(100, SERVER, socket)
    trace.write(start, SERVER, call)
    if blocking:
        trace.call(start, None, SERVER, "read", fd=6)
        trace.sleep(start, SERVER, SOCKET)
    else:
        trace.idle(start, SERVER)
    for number in range(others):
        trace.serve(start + 1 + number, SERVER, other)
    for ms in retransmits:
        trace.fire(ms, UPSTREAM, "tcp_retransmit_skb", skaddr=call.address)
    if end:
        trace.arrive(end, call, by, SERVER)
        if not blocking:
            trace.stir(end, SERVER)
        trace.read(end, SERVER, call, entered=blocking)
        trace.answer(500, SERVER, socket)
    return trace, socket


@test
def hit():
    for scene in ({}, {"others": 100}, {"blocking": True}):
        report = proxied(**scene)[0].explain()
        same([report.verdicts, report.first("resource")], [[("server", 400, "remote", None)], [PEER]])
    same([report.words()[0], report.words()[2]], [f"remote: it waited for {PEER}", f"record on the machine of {PEER} at the same time"])
    has(report.path[1][3], f"; peer {PEER}")


@test
def near_miss_a_peer_on_this_machine_is_followed_however_busy_the_loop():
    for others in (0, 100):
        report = proxied(UPSTREAM, others=others)[0].explain()
        same([report.verdicts, report.first("resource")], [[("server", 400, "waiting_on_task", "upstream")], [PEER]])
    has(report.words()[1], f"the call was to {PEER}")


@test
def a_peer_does_not_wait_for_its_caller_whose_other_calls_wake_it():
    trace, _ = proxied(UPSTREAM)
    trace.idle(102, UPSTREAM)
    trace.run(102, sibling := Thread("sibling", 11, pid=10), 2)
    trace.resume(450, UPSTREAM, sibling, 1)
    trace.stir(450, UPSTREAM)
    same(trace.explain().verdicts, [("server", 400, "waiting_on_task", "upstream")])


@test
def the_time_before_a_retransmit_is_the_networks():
    words = proxied(UPSTREAM, retransmits=(300, 490))[0].explain().words()
    same(words[0], f"network: it waited for {PEER}, after 2 retransmits")
    has(words[2], "look for packet loss")
    same(proxied(UPSTREAM, retransmits=(150,))[0].explain().first("cause"), ["waiting_on_task"])


@test
def near_miss_a_call_that_is_a_small_part():
    same(proxied(start=301)[0].explain().first("cause"), ["busy"])


@test
def a_call_that_times_out_and_one_that_is_unfinished():
    trace, socket = proxied(end=None, others=100)
    trace.resume(500, SERVER)
    trace.stir(500, SERVER)
    trace.call(500, 500, SERVER, "close", fd=6)
    trace.answer(500, SERVER, socket)
    same(trace.explain().first("cause", "kind", "resource"), ["remote", "request", PEER])
    trace, _ = proxied(end=None, others=100)
    trace.end(1000)
    same(trace.explain().first("cause", "kind", "resource"), ["remote", "hang", PEER])


@test
def many_short_calls_add_up():
    trace, socket = warm_server()
    call = trace.socket(SERVER, 6, "out", "10.0.0.1:999", PEER)
    trace.receive(100, SERVER, socket)
    for ms in range(100, 300):
        trace.write(ms, SERVER, call)
        trace.call(ms, None, SERVER, "read", fd=6)
        trace.sleep(ms, SERVER, SOCKET)
        trace.arrive(ms + 0.9, call, wake=SERVER)
        trace.read(ms + 0.9, SERVER, call, entered=True)
    trace.answer(300, SERVER, socket)
    same(trace.explain().first("cause", "resource"), ["remote", PEER])


def calling(*lengths, waits_in=None, role="out"):
    trace, now = Recording(CLIENT), 0
    call = trace.socket(CLIENT, 6, role, "10.0.0.1:999", PEER)
    call = call if role else Socket(6)
    trace.run(0, CLIENT)
    for ms in lengths:
        trace.write(now, CLIENT, call)
        trace.call(now, None, CLIENT, "read", fd=6)
        trace.sleep(now, CLIENT, SOCKET)
        trace.arrive(now := now + ms, call, wake=CLIENT)
        trace.read(now, CLIENT, call, entered=True)
    if waits_in:
        trace.write(now, CLIENT, call)
        trace.call(now, None, CLIENT, waits_in, fd=6)
        trace.sleep(now, CLIENT, SOCKET)
    trace.end(now + 1000)
    return trace


@test
def a_target_that_serves_nobody_is_judged_by_its_calls():
    trace = calling(*[1] * 10, 50)
    same(trace.explain().verdicts, [("client", 50, "remote", None)])
    has(trace.told(), f"client (10) waited 50.0 ms for a call to {PEER}")
    same(calling(*[1] * 10, 49).explain().verdicts, [])
    same(calling(*[1] * 10, 300, role=None).explain().verdicts, [])
    same([len(calling(*[1] * quick, 600, 600, *[1] * 30).explain().verdicts) for quick in (3, 4)], [0, 1])


@test
def its_last_call_is_a_hang_if_it_waits_for_nothing_else():
    same([[row["kind"] for row in calling(1, 1, 1, waits_in=call).explain().stalls] for call in ("read", "poll", "epoll_wait")],
         [["hang"], ["hang"], []])


@test
def a_servers_other_calls_hold_nobody_up():
    trace, _ = warm_server()
    call = trace.socket(SERVER, 6, "out", "10.0.0.1:999", PEER)
    trace.resume(100, SERVER)
    trace.stir(100, SERVER)
    trace.answer(100, SERVER, call)
    trace.receive(900, SERVER, call)
    trace.idle(900, SERVER)
    same(trace.explain().verdicts, [])


@test
def near_miss_a_call_that_is_not_within_the_request():
    for tid, start, end in ((10, 90, 499), (11, 101, 400)):
        caller = Thread("server", tid, pid=10)
        trace, socket = warm_server()
        call = trace.socket(SERVER, 6, "out", "10.0.0.1:999", PEER)
        if tid == 10:
            trace.resume(start, SERVER)
            trace.stir(start, SERVER)
            trace.answer(start, SERVER, call)
        else:
            trace.run(0, caller, 1)
            trace.write(start, caller, call)
        trace.receive(100, SERVER, socket)
        trace.arrive(end, call, cpu=2)
        trace.read(end, caller, call)
        trace.answer(500, SERVER, socket)
        same(trace.explain().verdicts[0][2], "busy")


@test
def near_miss_another_process_or_a_call_that_only_looks_long_for_being_read_late():
    for caller in (SERVER, UPSTREAM):
        trace, socket = warm_server()
        call = trace.socket(caller, 6, "out", "10.0.0.1:999", PEER)
        trace.run(0, UPSTREAM, 1)
        trace.receive(100, SERVER, socket)
        trace.write(101, caller, call)
        if caller is UPSTREAM:
            trace.arrive(499, call, cpu=2)
        trace.read(499, caller, call)
        trace.answer(500, SERVER, socket)
        same(trace.explain().verdicts[0][2], "busy")


@test
def any_socket_that_a_request_sleeps_on_is_a_peer():
    trace, socket = warm_server()
    trace.receive(100, SERVER, socket)
    trace.sleep(101, SERVER, "inet_wait_for_connect")
    trace.resume(499, SERVER)
    trace.answer(500, SERVER, socket)
    same(trace.explain().words()[0], "remote: it waited for a peer")


@test
def a_holder_that_waits_for_a_peer_is_the_culprit():
    holder = Thread("holder", 11, pid=10)
    trace, socket = warm_server()
    call = trace.socket(SERVER, 6, "out", "10.0.0.1:999", PEER)
    trace.run(0, holder, 1)
    trace.write(50, holder, call)
    trace.call(50, None, holder, "read", fd=6)
    trace.sleep(50, holder, SOCKET)
    trace.arrive(498, call, wake=holder, cpu=1)
    trace.read(498, holder, call, entered=True)
    trace.receive(100, SERVER, socket)
    trace.futex_wait(101, 499, SERVER, by=holder)
    trace.answer(500, SERVER, socket)
    same(trace.explain().verdicts, [("server", 400, "lock", "holder")])


@test
def a_peer_whose_past_is_unknown_was_asked_all_the_same():
    trace, _ = proxied(UPSTREAM)
    trace.steps = [step for step in trace.steps if step[0] != 0 or "run" not in step[1].__qualname__]
    trace.running_unseen(SERVER, 0)
    trace.run(498, UPSTREAM, 1)
    has(trace.explain().words()[0], "waiting on upstream (20): server > upstream")


def blocking_call(trace, start, end, call, by=None):
    trace.write(start, SERVER, call)
    trace.call(start, None, SERVER, "read", fd=call.fd)
    trace.sleep(start, SERVER, SOCKET)
    if end:
        trace.arrive(end, call, by, SERVER)
        trace.read(end, SERVER, call, entered=True)


def calling_within_request(count, ms):
    trace, socket = warm_server()
    call = trace.socket(SERVER, 6, "out", "10.0.0.1:999", PEER)
    trace.run(0, UPSTREAM, 1)
    trace.receive(100, SERVER, socket)
    for start in range(100, 100 + count * ms, ms):
        blocking_call(trace, start, start + ms, call, UPSTREAM)
    return trace, socket, call


@test
def many_calls_that_are_long_enough_to_follow_are_counted():
    trace, socket, _ = calling_within_request(100, 3)
    trace.answer(400, SERVER, socket)
    verdict, _, advice = trace.explain().words()
    has(verdict, "upstream (20), in 100 calls")
    has(advice, "make fewer calls")


@test
def a_call_without_an_answer_leads_to_the_thread_that_gave_several_before():
    for answers, verdict in (3, ["stopped", "inferred"]), (2, ["remote", "observed"]):
        trace, _, call = calling_within_request(answers, 1)
        trace.sleep(104, UPSTREAM, state="T")
        blocking_call(trace, 105, None, call)
        trace.end(1000)
        same(trace.explain().first("cause", "confidence"), verdict)


@test
def a_connected_udp_socket_has_a_peer():
    trace, socket = warm_server()
    trace.receive(100, SERVER, socket)
    trace.call(100, 100, SERVER, "socket", 6, family=2, kind=2)
    trace.call(100, None, SERVER, "connect", fd=6)
    trace.fire(100, SERVER, "fib_table_lookup", dst=bytes([127, 0, 0, 53]), dport=53)
    trace.call(None, 100, SERVER, "connect")
    blocking_call(trace, 100, 400, Socket(6))
    trace.answer(400, SERVER, socket)
    same(trace.explain().first("verdict", "next_step"),
         ["remote: it waited for 127.0.0.53:53",
          "record the process that serves 127.0.0.53:53 too, with -p"])


main()
