#!/usr/bin/env python3
"""Which waits of goroutines explain a request or are work of their own, and for whom."""

import json

from recorded import SERVER, Thread, has, lacks, main, nanoseconds, same, test, warm_server

OTHER = Thread("server", 11, pid=10)
PARK, EXIT = "runtime.gopark", "runtime.goexit"
MUTEX = (PARK, "sync.runtime_SemacquireMutex", "sync.(*Mutex).lockSlow", "main.lookUp")
SELECT = (PARK, "runtime.selectgo", "main.await")
NETWORK = (PARK, "internal/poll.runtime_pollWait", "net.(*conn).Read", "main.fetch")
POOL = (PARK, "runtime.selectgo", "database/sql.(*DB).conn", "main.order")
SLEEP = (PARK, "time.Sleep", "main.backOff")
HTTP = ("net/http.serverHandler.ServeHTTP", EXIT)
STREAM = ("google.golang.org/grpc.(*Server).processUnaryRPC", EXIT)
WATCH = ("google.golang.org/grpc.(*Server).processStreamingRPC",
         "net/http.(*http2serverConn).runHandler")
END = 2000


def look(trace, *waits, missing=()):
    """As the recorder does, every 20 ms. A wait is a start, an end or None, a count, frames."""
    number, told = 0, {}
    for ms in range(20, END, 20):
        news = []
        for index, (start, end, count, frames) in enumerate(waits):
            first = max(start // 20 * 20 + 20, 0)
            still = count if first < ms and (end is None or ms < end) else 0
            if still != told.get(index, 0):
                told[index] = still
                earliest = nanoseconds(first - 20) if first else 0
                news.append((f"\nparked\t{earliest}\t{nanoseconds(first)}\t{still}", frames))
        for lines, frames in news or [("", ())]:
            number += 1
            if ms not in missing:
                trace.stack(ms, f"goroutines\t10\t{number}\t{nanoseconds(ms - 20)}{lines}", *frames)
    trace.end(END)
    return trace


def healthy():
    return warm_server(count=199, every=10)[0]


def slow_request():
    """It takes from 505 to 1,105 ms, while its thread goes on answering others."""
    trace, _ = warm_server(count=199, every=10)
    socket = trace.socket(SERVER, 6, peer="10.0.0.8:5000")
    trace.know(OTHER, "R", is_target=True)
    trace.run(0, OTHER, 1)
    for ms in range(3, 400, 10):
        trace.serve(ms, SERVER, socket)
    trace.receive(505, SERVER, socket)
    trace.idle(505.1, SERVER)
    trace.resume(1105, SERVER)
    trace.stir(1105, SERVER)
    trace.answer(1105, SERVER, socket)
    return trace


def verdicts(trace):
    return [row["verdict"] for row in trace.explain().tables["stalls"] if row["is_target"]]


@test
def a_mutex_and_the_function_that_ran_only_meanwhile():
    trace = look(slow_request(), (506, 1104, 1, MUTEX), (700, 1104, 211, MUTEX))
    trace.samples(500, 1104, OTHER, "main.rebuild", EXIT)
    trace.samples(0, END, SERVER, "main.alwaysBusy", EXIT)
    same(verdicts(trace), ["lock: 212 goroutines waited in sync.(*Mutex).lockSlow < main.lookUp, "
                           "while one ran main.rebuild"])
    tables = json.loads(trace.output("summary", "--format", "json"))["tables"]
    row = next(row for row in tables["breakdown"] if row["work"] == "slow")
    same([row["cause"], row["function"]], ["lock", "main.lookUp"])


@test
def a_holder_that_waits_itself_but_no_idle_worker_or_connection():
    trace = look(slow_request(), (506, 1104, 1, MUTEX), (490, 1103, 1, NETWORK))
    has(verdicts(trace)[0], "while one waited in main.fetch")
    for others in ([(490, 1103, 1, SELECT)], [(490, 1103, 1, NETWORK), (100, None, 5, NETWORK)],
                   [(490, 1300, 1, NETWORK)], [(800, 1103, 1, NETWORK)],
                   [(490, 1103, 1, NETWORK[:2] + ("internal/poll.(*FD).Accept", "main.main"))],
                   [(490, 1103, 1, NETWORK[:-1] + ("example.com/metrics.push",))]):
        lacks(verdicts(look(slow_request(), (506, 1104, 1, MUTEX), *others))[0], "while")


@test
def in_a_hang_from_before_the_recording_only_another_lock_says_anything():
    victims, loop = (-100, None, 4, MUTEX + STREAM), (-100, None, 1, SLEEP)
    lacks(verdicts(look(healthy(), victims, loop))[0], "while")
    other = (-100, None, 1, MUTEX[:-1] + ("main.restock",))
    has(verdicts(look(healthy(), victims, loop, other))[0], "while one waited in main.restock")


@test
def each_reason_has_its_cause():
    for frames, cause in ((POOL, "queued"), (NETWORK, "remote"), (SLEEP, "busy"), (SELECT, "busy")):
        for trace, handler in ((slow_request(), HTTP), (healthy(), STREAM)):
            has(verdicts(look(trace, (506, 1104, 1, frames + handler)))[0],
                f"{cause}: 1 goroutine waited in")


@test
def waits_that_are_idle_or_at_other_times_explain_no_request():
    for wait in ((506, 1104, 50, NETWORK), (506, 1104, 1, SELECT), (506, 1104, 1, SLEEP),
                 (300, 1104, 1, MUTEX), (506, 1300, 1, MUTEX), (506, 700, 1, MUTEX),
                 (506, None, 1, MUTEX)):
        lacks(verdicts(look(slow_request(), wait))[0], "goroutine")


@test
def a_handler_of_a_stream_is_work_of_its_own():
    report = look(healthy(), (506, 1104, 3, SLEEP + STREAM)).explain()
    same(report.first("kind", "duration_ns", "occurrences", "code"),
         ["handler", 580_000_000, 3, "waited in main.backOff"])
    report = look(healthy(), (1506, None, 1, MUTEX + STREAM)).explain()
    same(report.first("kind", "cause"), ["hang", "lock"])


@test
def so_is_one_that_has_waited_for_a_mutex_since_before_the_recording():
    report = look(healthy(), (-100, None, 4, MUTEX + HTTP)).explain()
    same(report.first("kind", "cause", "occurrences"), ["hang", "lock", 4])
    same(verdicts(look(healthy(), (-100, None, 4, SELECT + HTTP), (-100, None, 4, MUTEX))), [])


@test
def long_polls_watches_and_short_waits_are_not():
    polls = [(start, start + 400, 1, SELECT + STREAM) for start in range(5, 1500, 405)]
    for waits in (polls, [(-100, 900, 1, SELECT + STREAM)], [(900, None, 1, SELECT + STREAM)],
                  [(506, 1104, 1, SELECT + WATCH)], [(506, 1104, 1, SELECT + HTTP)],
                  [(506, 590, 1, MUTEX + STREAM)]):
        same(verdicts(look(healthy(), *waits)), [])
    has(verdicts(look(healthy(), *polls, (506, 1104, 1, SLEEP + STREAM)))[0], "main.backOff")


@test
def a_stop_holds_goroutines_wherever_they_are():
    trace, _ = warm_server()
    trace.resume(500, SERVER)
    trace.sleep(501, SERVER, "do_signal_stop", state="T")
    trace.resume(1110, SERVER)
    same(look(trace, (490, 1115, 1, MUTEX + STREAM)).explain().first("cause"), ["stopped"])


@test
def a_lost_payload_makes_no_hang_and_hides_no_wait():
    trace = look(healthy(), (506, 1104, 1, MUTEX + STREAM), missing=[540])
    same(trace.explain().first("kind", "duration_ns"), ["handler", 580_000_000])
    same(verdicts(look(healthy(), (506, 590, 1, MUTEX + STREAM), missing=[600])), [])


@test
def an_unknown_run_time_system_gets_a_remark():
    trace = healthy()
    trace.stack(100, ("unknown_go", 10))
    has(trace.told(), "The goroutines of process 10 could not be read")


main()
