#!/usr/bin/env python3
"""What a request is: from its arrival to its answer, whatever else the connection carries."""

from recorded import *

WORKER, CLIENT = Thread("worker", 11, pid=10), Thread("client", 20)


def running(role="in", **ends):
    trace = Recording(SERVER)
    trace.run(0, SERVER)
    return trace, trace.socket(SERVER, 5, role, **ends)


def rows(trace, *options):
    return json.loads(trace.output("requests", "--format", "json", *options))["tables"]


def exchange(trace, socket, arrival, read, answer):
    trace.arrive(arrival, socket, cpu=1)
    trace.read(read, SERVER, socket)
    trace.write(answer, SERVER, socket)


@test
def it_counts_from_the_arrival_over_tcp_and_unix_and_on_old_kernels():
    for ends, has_data_ready in (({}, True), ({"local": "/run/s", "peer": None}, True), ({}, False)):
        trace, socket = running(**ends)
        trace.has_data_ready = has_data_ready
        exchange(trace, socket, 10, 40, 42)
        exchange(trace, socket, 1000, 1005, 1006)
        same(trace.requests(), [(10, 32, "in"), (1000, 6, "in")], ends)


@test
def the_tables_name_both_ends():
    trace, socket = running(local="[2001:db8::1]:80", peer="[2001:db8::7]:9")
    exchange(trace, socket, 10, 11, 12)
    same([rows(trace, "--top")["requests"][0][column] for column in ("pid", "tid", "comm", "local", "peer")],
         [10, 10, "server", "[2001:db8::1]:80", "[2001:db8::7]:9"])
    same([rows(trace)["endpoints"][0][column] for column in ("pid", "comm", "direction", "address", "count", "max_ns")],
         [10, "server", "in", "[2001:db8::1]:80", 1, 2e6])
    same(rows(trace, "--group-by", "total")["endpoints"][0]["pid"], None)
    same([len(trace.requests(*options)) for options in
          (("--direction", "in"), ("--direction", "out"), ("--address", "*:80"), ("--address", "*:9"), ("--tid", "3"))],
         [1, 0, 1, 0, 0])


@test
def a_slow_client_and_a_message_without_an_answer_do_not_count():
    trace, socket = running()
    trace.arrive(10, socket, cpu=1)
    trace.read(10, SERVER, socket)
    exchange(trace, socket, 500, 500, 503)
    same(trace.requests(), [(500, 3, "in")])


@test
def reading_in_pieces_is_one_request():
    trace, socket = running()
    trace.arrive(10, socket, cpu=1)
    trace.read(11, SERVER, socket, 5)
    trace.read(12, SERVER, socket, name="recvfrom", flags=2)
    trace.read(300, SERVER, socket)
    trace.read(301, SERVER, socket, EAGAIN)
    trace.write(302, SERVER, socket)
    same(trace.requests(), [(10, 292, "in")])


@test
def a_peek_reads_nothing():
    trace, socket = running()
    trace.read(5, SERVER, socket, name="recvfrom", flags=2)
    trace.write(6, SERVER, socket)
    same(trace.requests(), [])


@test
def pipelined_requests_count_from_the_first_that_waited():
    for ends, start in (({}, 20), ({"local": "/run/s", "peer": None}, 30)):
        trace, socket = running(**ends)
        exchange(trace, socket, 1, 1, 2)
        for ms in (20, 30, 40):
            trace.arrive(ms, socket, cpu=1)
        exchange(trace, socket, 50, 100, 101)
        same(trace.requests()[1], (start, 101 - start, "in"))


@test
def another_sockets_arrivals_at_the_same_address_do_not_count():
    trace, socket = running()
    trace.arrive(1, socket, cpu=1)
    exchange(trace, socket, 500, 501, 502)
    same(trace.requests(), [(500, 2, "in")])


@test
def an_answer_lasts_to_its_last_write_but_a_push_is_no_part_of_it():
    trace, socket = running()
    exchange(trace, socket, 10, 10, 11)
    trace.write(15, SERVER, socket)
    trace.call(16, 17, SERVER, "epoll_wait", fd=4)
    trace.write(900, SERVER, socket)
    same(trace.requests(), [(10, 5, "in")])


@test
def it_may_pause_twice_but_a_stream_ends_at_its_first_write():
    for pauses, reads_on, took in ((2, True, 201), (3, True, 1), (1, False, 1)):
        trace, socket = running()
        exchange(trace, socket, 10, 10, 11)
        for pause in range(pauses):
            trace.sleep(12 + 100 * pause, SERVER, TIMER)
            trace.resume(111 + 100 * pause, SERVER)
            trace.write(111 + 100 * pause, SERVER, socket)
        if reads_on:
            trace.read(500, SERVER, socket, EAGAIN)
        same(trace.requests(), [(10, took, "in")])


@test
def another_thread_may_answer_and_may_return_after_the_next_request_was_read():
    trace, socket = running()
    trace.run(0, WORKER, 1)
    trace.arrive(10, socket, cpu=2)
    trace.read(10, SERVER, socket)
    trace.call(14, 90, WORKER, "write", 9, fd=5)
    trace.arrive(20, socket, cpu=2)
    trace.read(20, SERVER, socket)
    trace.write(21, SERVER, socket)
    same([(row["tid"], row["duration_ns"]) for row in rows(trace, "--log")["requests"]], [(11, 4e6), (10, 1e6)])


@test
def a_call_lasts_until_its_answer_arrives():
    trace, socket = running("out", local="10.0.0.1:999", peer="10.0.0.9:5432")
    trace.write(5, SERVER, socket)
    trace.write(10, SERVER, socket)
    trace.arrive(30, socket, cpu=1)
    trace.read(90, SERVER, socket)
    trace.read(91, SERVER, socket)
    same(trace.requests(), [(10, 20, "out")])
    same(rows(trace)["endpoints"][0]["address"], "10.0.0.9:5432")


@test
def connecting_counts_only_if_it_was_held_up():
    for retransmits, start in ((0, 1000), (1, 10)):
        trace, _ = running()
        socket = Socket(6, "10.0.0.1:999", "10.0.0.9:5432", 0x9000)
        trace.call(9, 9, SERVER, "socket", 6, family=2)
        trace.call(10, None, SERVER, "connect", fd=6)
        trace.fire(10, SERVER, "inet_sock_set_state", newstate=2, **socket.fields())
        trace.call(None, 10, SERVER, "connect")
        for _ in range(retransmits):
            trace.fire(999, SERVER, "tcp_retransmit_skb", skaddr=socket.address)
        trace.write(1000, SERVER, socket)
        trace.arrive(1002, socket, cpu=1)
        trace.read(1002, SERVER, socket)
        same(trace.requests(), [(start, 1002 - start, "out")])


@test
def an_accepted_connection_counts_its_time_in_the_queue_and_a_reused_number_starts_afresh():
    trace, _ = running("listener", local="/run/s", peer=None)
    for ms, answers in ((10, False), (100, True)):
        socket = Socket(6, address=0x9000 + ms)
        trace.arrive(ms, socket, cpu=1)
        trace.call(ms + 30, ms + 30, SERVER, "accept4", 6, fd=5)
        trace.write(ms + 30, SERVER, socket)
        trace.read(ms + 31, SERVER, socket)
        if answers:
            trace.write(ms + 32, SERVER, socket)
        trace.call(ms + 33, ms + 33, SERVER, "close", fd=6)
    same(trace.requests(), [(100, 32, "in")])
    same(rows(trace)["endpoints"][0]["address"], "/run/s")


@test
def a_descriptor_that_was_passed_is_known_by_its_port():
    for local, peer_port, direction in ((SERVER_ADDRESS, 1, "in"), ("10.0.0.1:999", 1, "out"),
                                        ("10.0.0.1:999", 40000, "in"),
                                        ("10.0.0.1:50000", 40000, "out")):
        trace, _ = running("listener")
        socket = Socket(9, local, f"10.0.0.7:{peer_port}", 0x9000)
        for ms in (10, 20):
            exchange(trace, socket, ms, ms, ms + 2)
        same({row[2] for row in trace.requests()}, {direction})


@test
def a_read_that_began_before_the_recording_is_matched_by_its_answer():
    trace, socket = running()
    trace.read(10, SERVER, socket, entered=True)
    trace.write(300, SERVER, socket)
    same(trace.requests(), [(10, 290, "in")])


@test
def without_the_net_profile_they_count_from_the_read_and_it_says_so():
    trace, _ = running(None)
    socket = Socket(5)
    trace.read(10, SERVER, socket)
    trace.sleep(11, SERVER, EPOLL)
    trace.resume(500, SERVER)
    trace.read(501, SERVER, socket)
    trace.read(502, SERVER, socket)
    trace.write(504, SERVER, socket)
    same(trace.requests(), [(501, 3, "in")])
    has(trace.output("requests"), "count from their reading")


@test
def one_across_lost_events_is_discarded_and_the_connection_goes_on():
    trace, socket = running()
    exchange(trace, socket, 10, 11, 30)
    trace.end(15, 1)
    trace.lose(20, 1)
    exchange(trace, socket, 40, 41, 42)
    same(trace.requests(), [(40, 2, "in")])


@test
def an_unanswered_one_is_counted_as_unfinished():
    trace, socket = running()
    trace.read(10, SERVER, socket)
    trace.end(100)
    same(json.loads(trace.output("requests", "--format", "json"))["quality"]["unfinished"], 1)


@test
def a_trigger_fires_on_those_that_are_served_unless_it_says_out():
    trace, socket = running()
    exchange(trace, socket, 10, 10, 300)
    trace.read(301, SERVER, socket, EAGAIN)
    for trigger, fires in (("request>200ms", True), ("request>290ms", False), ("request>1ms,out", False),
                           ("request>1ms,address=*:80", True), ("request>1ms,address=*:81", False)):
        told = trace.output("watch", "--trigger", trigger)
        same("server (10) took 290 ms over a request to 10.0.0.1:80" in told, fires, trigger)


@test
def an_answer_ends_when_its_thread_turns_to_other_work_or_exits():
    def futex(operation):
        return lambda trace: trace.call(12, 12, SERVER, "futex", uaddr=1, op=operation, val=1, utime=0)
    for step, took in ((futex(0x80), 90), (futex(0x81), 90), (futex(0x8a), 90),
                       (lambda trace: trace.call(12, 12, SERVER, "accept4", EAGAIN, fd=9), 1),
                       (lambda trace: trace.call(12, 12, SERVER, "epoll_wait", fd=4), 1),
                       (lambda trace: (trace.sleep(12, SERVER, PIPE), trace.resume(13, SERVER)), 90),
                       (lambda trace: trace.read(12, SERVER, trace.socket(SERVER, 6, "out", peer="10.0.0.9:1")), 90)):
        trace, socket = running()
        exchange(trace, socket, 10, 10, 11)
        step(trace)
        trace.write(100, SERVER, socket)
        trace.read(101, SERVER, socket, EAGAIN)
        same(trace.requests(), [(10, took, "in")])
    trace, socket = running()
    exchange(trace, socket, 10, 10, 11)
    trace.exit(12, SERVER)
    same(trace.requests(), [(10, 1, "in")])


@test
def a_file_that_is_sent_is_an_answer_and_the_end_of_a_stream_is_no_request():
    trace, socket = running()
    trace.read(10, SERVER, socket)
    trace.call(12, 13, SERVER, "sendfile", 9, to=5, source=3)
    trace.read(20, SERVER, socket, 0)
    trace.write(30, SERVER, socket)
    same(trace.requests(), [(10, 2, "in")])


@test
def a_descriptor_that_is_replaced_is_another_connection():
    trace, socket = running()
    trace.socket(SERVER, 6)
    trace.read(10, SERVER, socket)
    trace.call(11, 11, SERVER, "dup2", 5, old=6, new=5)
    trace.write(30, SERVER, socket)
    same(trace.requests(), [])


@test
def connections_outlive_a_thread_of_their_process():
    trace, socket = running()
    trace.run(0, WORKER, 1)
    trace.read(10, WORKER, socket)
    trace.exit(11, WORKER)
    trace.write(12, SERVER, socket)
    same(trace.requests(), [(10, 2, "in")])


@test
def a_port_may_begin_to_be_listened_on_and_a_socket_pair_goes_by_its_first_use():
    trace = Recording(SERVER)
    trace.run(0, SERVER)
    socket = Socket(9, peer="10.0.0.7:1", address=0x9000)
    trace.fire(1, SERVER, "inet_sock_set_state", newstate=10, **socket.fields())
    exchange(trace, socket, 10, 10, 12)
    same(trace.requests(), [(10, 2, "in")])
    trace, pair = running("unknown", local=None, peer=None)
    trace.write(5, SERVER, pair)
    exchange(trace, pair, 10, 10, 12)
    same([trace.requests(), rows(trace)["endpoints"][0]["address"]], [[(5, 5, "out")], "unix"])


def endpoint(trace, *columns):
    return [rows(trace)["endpoints"][0][column] for column in columns]


def warm(role="in", size=100, **ends):
    """Five requests of SIZE bytes have each had their answer in 1 ms."""
    trace, socket = running(role, **ends)
    for ms in range(1, 10, 2):
        if role == "in":
            ask(trace, ms, socket, size)
            trace.write(ms + 1, SERVER, socket)
        else:
            trace.write(ms, SERVER, socket, size)
            ask(trace, ms + 1, socket)
    return trace, socket


def ask(trace, ms, socket, size=100):
    trace.arrive(ms, socket, cpu=1)
    trace.read(ms, SERVER, socket, size)


def poll(trace, ms):
    trace.call(ms, ms, SERVER, "epoll_wait", fd=4)


def close(trace, ms, socket, thread=SERVER):
    trace.call(ms, ms, thread, "close", fd=socket.fd)


def leave(trace, ms, socket):
    ask(trace, ms, socket, 0)
    close(trace, ms, socket)


def slow(trace):
    return [request for request in trace.requests() if request[1] >= 20]


@test
def one_that_either_end_gives_up_is_unanswered():
    for role, end in itertools.product(("in", "out"), (leave, close)):
        trace, socket = warm(role)
        ask(trace, 20, socket) if role == "in" else trace.write(20, SERVER, socket, 100)
        poll(trace, 21)
        end(trace, 320, socket)
        same(slow(trace), [(20, 300, role)], end)
        same(endpoint(trace, "count", "unanswered", "max_ns"), [6, 1, 300e6])


@test
def a_client_that_gives_up_while_it_queues_has_waited_until_then():
    trace, socket = warm()
    trace.arrive(20, socket, cpu=1)
    trace.arrive(320, socket, cpu=1)
    trace.read(900, SERVER, socket, 100)
    trace.read(901, SERVER, socket, 0)
    close(trace, 902, socket)
    same(slow(trace), [(20, 300, "in")])


@test
def a_client_may_close_its_half_and_still_get_an_answer():
    trace, socket = warm()
    ask(trace, 20, socket)
    ask(trace, 50, socket, 0)
    trace.write(320, SERVER, socket)
    close(trace, 321, socket)
    same([slow(trace), endpoint(trace, "unanswered")], [[(20, 300, "in")], [0]])


@test
def a_goodbye_is_no_request_however_long_the_server_takes_to_close():
    for ends, fin_ms in (({}, 20), ({}, 22), ({"local": "/run/s", "peer": None}, None)):
        trace, socket = warm(**ends)
        trace.arrive(20, socket, cpu=1)
        trace.read(21, SERVER, socket, 5)
        if fin_ms:
            trace.arrive(fin_ms, socket, cpu=1)
        close(trace, 320, socket)
        same(endpoint(trace, "count", "unanswered"), [5, 0], (ends, fin_ms))


@test
def nor_are_one_way_messages_or_an_idle_connection_that_is_closed():
    for role, times, size, start in (("in", (), 100, warm), ("in", (20, 60), 100, warm), ("in", (20,), 9, warm),
                                     ("in", (20,), 100, running), ("out", (20,), 100, running), ("out", (20, 60), 100, warm)):
        trace, socket = start(role)
        for ms in times:
            ask(trace, ms, socket, size) if role == "in" else trace.write(ms, SERVER, socket, size)
            poll(trace, ms + 1)
        leave(trace, 900, socket)
        same(slow(trace), [], (role, times, size))


@test
def nor_is_the_time_from_a_pong_to_the_next_ping():
    trace, socket = warm()
    for ms in (1000, 2000, 3000):
        poll(trace, ms - 1)
        trace.write(ms, SERVER, socket, 2)
        poll(trace, ms)
        ask(trace, ms + 1, socket, 6)
    poll(trace, 3002)
    trace.end(3900)
    same([endpoint(trace, "count", "unanswered", "max_ns"), slow(trace)], [[5, 0, 1e6], []])
    has(trace.output("explain", "--min", "50ms"), "but for tiny ones that look like heartbeats or long polls")


@test
def an_answer_that_fills_the_socket_goes_on_through_the_event_loop():
    for name, size, result, rest, took in (("write", 9000, 5000, 4000, 300), ("write", 9000, EAGAIN, 9000, 300),
                                           ("write", 90000, 90000, 9000, 1), ("sendfile", 0, 90000, 9000, 300),
                                           ("sendfile", 0, 90000, 50, 1)):
        trace, socket = running()
        ask(trace, 10, socket)
        trace.call(11, 11, SERVER, name, result, fd=5, source=3, size=size)
        poll(trace, 12)
        trace.write(310, SERVER, socket, rest)
        poll(trace, 311)
        same(trace.requests(), [(10, took, "in")], (name, size, result, rest))


@test
def a_write_that_blocks_counts_to_its_return_and_is_unfinished_until_then():
    for returns in (True, False):
        trace, socket = warm()
        ask(trace, 20, socket)
        trace.write(21, SERVER, socket)
        trace.call(22, None, SERVER, "write", fd=5)
        trace.sleep(22, SERVER, FULL_SOCKET)
        if returns:
            trace.resume(520, SERVER)
            trace.call(None, 520, SERVER, "write", 9)
        trace.end(520)
        same(endpoint(trace, "count", "unanswered", "max_ns"), [5 + returns, int(not returns), 500e6])


@test
def an_event_loop_whose_answers_have_two_parts_is_waited_for():
    trace, socket = running()
    for number in range(8):
        ms = 10 * number
        ask(trace, ms, socket)
        trace.write(ms + 1, SERVER, socket)
        poll(trace, ms + 1)
        trace.write(ms + (300 if number == 7 else 2), SERVER, socket)
        poll(trace, ms + (300 if number == 7 else 2))
    trace.write(900, SERVER, socket)
    same(trace.requests()[-2:], [(60, 2, "in"), (70, 300, "in")])


@test
def a_late_greeting_is_a_request_but_a_first_push_is_not():
    for polls, speaks, expected in ((False, True, [(10, 300, "in")]), (True, True, []), (False, False, [])):
        trace, _ = running("listener")
        socket = Socket(6, peer="10.0.0.7:1", address=0x9000)
        trace.call(10, 10, SERVER, "accept4", 6, fd=5)
        if polls:
            poll(trace, 11)
        trace.write(310, SERVER, socket)
        if speaks:
            ask(trace, 311, socket)
        close(trace, 312, socket)
        same(trace.requests(), expected)


@test
def a_duplicate_of_the_descriptor_may_answer():
    trace, socket = warm()
    ask(trace, 20, socket)
    trace.call(21, 21, SERVER, "dup2", 1, old=5, new=1)
    close(trace, 50, socket)
    trace.write(320, SERVER, 1)
    same([slow(trace), endpoint(trace, "unanswered")], [[(20, 300, "in")], [0]])


@test
def an_answer_that_is_retransmitted_lasts_until_then_even_after_the_close():
    for closes in (False, True):
        trace, socket = warm()
        poll(trace, 10)
        if closes:
            close(trace, 11, socket)
        for ms in (210, 610):
            trace.fire(ms, SERVER, "tcp_retransmit_skb", state=1, **socket.fields())
        same(endpoint(trace, "count", "max_ns"), [5, 601e6])


@test
def once_answers_have_been_lost_each_is_listed_once():
    trace, socket = warm()
    poll(trace, 10)
    trace.fire(210, SERVER, "tcp_retransmit_skb", state=1, **socket.fields())
    for ms in (300, 600):
        ask(trace, ms, socket)
        trace.write(ms + 1, SERVER, socket)
        poll(trace, ms + 1)
    trace.fire(801, SERVER, "tcp_retransmit_skb", state=1, **socket.fields())
    same(trace.requests()[-2:], [(300, 1, "in"), (600, 201, "in")])


@test
def one_that_is_never_read_is_unanswered():
    trace, socket = warm()
    trace.arrive(20, socket, cpu=1)
    trace.end(520)
    same(endpoint(trace, "count", "unanswered", "max_ns"), [5, 1, 500e6])


def scan_queues(trace, ms, *queued):
    """Each is a descriptor, its state, its peer and since when."""
    notes = [("socket_queues", int(ms < 0))] + [("queued", 10, fd, state, SERVER_ADDRESS, peer, nanoseconds(since))
                                                for fd, state, peer, since in queued]
    if ms < 0:
        trace.notes += [note(*fields) for fields in notes]
    else:
        trace.scan(ms, *notes)


@test
def one_that_is_older_than_the_recording_took_at_least_until_its_answer():
    for state in ("unread", "unanswered"):
        trace, socket = running()
        scan_queues(trace, -1, (5, state, socket.peer, -900))
        if state == "unread":
            trace.read(290, SERVER, socket)
        trace.write(299, SERVER, socket)
        same(trace.requests(), [(-1, 300, "in")], state)
        has(trace.output("requests"), "at least")


@test
def scans_tell_what_waits_unread_or_in_the_accept_queue():
    for fd, state in ((5, "unread"), (3, "unaccepted")):
        for last_scan, expected in (([(fd, state, "10.0.0.7:1", 100)], [5, 1, 500e6]), ([], [5, 0, 1e6])):
            trace, socket = warm()
            trace.socket(SERVER, 3, "listener")
            scan_queues(trace, 300, (fd, state, "10.0.0.7:1", 100))
            scan_queues(trace, 600, *last_scan)
            same(endpoint(trace, "count", "unanswered", "max_ns"), expected, state)


@test
def an_idle_server_owes_nothing_for_an_old_message_and_its_ping_is_no_answer():
    for pings in (False, True):
        trace, socket = running()
        scan_queues(trace, -1, (5, "unanswered", socket.peer, -900))
        trace.idle(1, SERVER)
        if pings:
            trace.resume(300, SERVER)
            trace.write(300, SERVER, socket, 2)
        trace.end(500)
        same(rows(trace)["endpoints"], [])


def converse(script, role="in"):
    """A number is a message of that size from the client, and with "a" one from the server. They are 10 ms apart."""
    trace, socket = running("listener" if role == "accepted" else role)
    if role == "accepted":
        role, socket = "in", Socket(6, peer="10.0.0.7:1", address=0x9000)
        trace.call(1, 1, SERVER, "accept4", 6, fd=5)
    for step, word in enumerate(script.split(), 1):
        size = int(word.lstrip("a") or 200)
        if (word[0] == "a") == (role == "in"):
            trace.write(10 * step, SERVER, socket, size)
        else:
            ask(trace, 10 * step, socket, size)
        poll(trace, 10 * step + 1)
    return trace


@test
def a_connection_whose_requests_overlap_is_multiplexed_and_has_no_times():
    for role, script in itertools.product(("in", "out"), ("30 a 36 30 a 30 a 30 a a 30 a", "30 30 a a " * 5 + "30 a",
                                                          "142 142 a51 a38 142 a51 " * 5,
                                                          "75 a44 225 a22 a44 75 a27 150 a66 a27 " * 4,
                                                          "154 a30 a64 17 " * 6, "176 a52 a86 39 " * 6)):
        same(endpoint(converse(script, role), "multiplexed", "p50_ns", "p99_ns", "max_ns"), [True, None, None, None], (role, script))


@test
def nor_are_its_requests_listed_with_the_times_between_messages():
    same(rows(converse("70 a40 9 " + "30 a " * 9, "accepted"), "--log")["requests"][1:], [])


@test
def one_that_takes_turns_is_not():
    for role, script in itertools.product(("in", "out"), ("150 20 a a " * 9, "1448 1448 1448 a a " * 9, "30 30 a " * 9, "30 a a a " * 9,
                                                          "9 9 50 a a " * 9, "95 95 a140 a61 66 a124 " * 9, "30 a " * 9,
                                                          "75 a22 225 a66 150 a44 " * 9, "50 a140 a61 100 a140 a300 " * 9,
                                                          "154 a30 17 a30 " * 9)):
        same(endpoint(converse(script, role), "multiplexed"), [False], (role, script))


@test
def the_opening_of_http2_is_enough_but_not_those_of_other_protocols():
    for script, expected in (("a9 181 a9 119 a", True), ("70 a40 9 30 a", True), ("355 a814 283 a614 31 90 a", True),
                             ("150 9 a 150 a", False), ("355 a814 93 a51 150 a 31 a31", False), ("a78 90 a11 30 a 9 30 a", False),
                             ("8 a1 60 a9 40 a 9 a 30 a", False)):
        same(endpoint(converse(script, "accepted"), "multiplexed"), [expected], script)


main()
