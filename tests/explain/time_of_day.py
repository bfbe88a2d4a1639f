#!/usr/bin/env python3
"""Text gives the time that logs give, options take it, and advice works when it is pasted."""

import os
import shlex
import subprocess
import tempfile

from recorded import BUILD, PIPE, SERVER, Trace, has, main, same, test, warm_server


def slow_at(ms):
    """The recording starts at 22:13:20 UTC, a millisecond before its time 0."""
    trace, socket = warm_server()
    trace.serve(ms, SERVER, socket, 400)
    return trace


def lengths(trace, *options):
    return [verdict[1] for verdict in trace.explain(*options).verdicts]


@test
def a_stall_is_told_by_the_local_clock_and_found_by_it():
    for zone, ms, time in (("UTC", 9999, "22:13:30.000"), ("IST-5:30", 9999.2, "03:43:30.001"),
                           ("UTC", 6400249, "00:00:00.250")):
        os.environ["TZ"] = zone
        has(slow_at(ms).told(), f"from 10.0.0.7:5000 at {time}, 1 of 21")
        same(lengths(slow_at(ms), "--at", time), [400])


@test
def a_window_takes_the_times_of_any_log():
    os.environ["TZ"] = "UTC"
    for begin, end, expected in (("22:13", "22:14", [400]), ("22:13:29,999", "22:13:30.4", [400]),
                                 ("22:13:30.001", "22:14", []),
                                 ("22:13:21", "22:13:30.3", [300])):
        same(lengths(slow_at(9999), "--begin", begin, "--end", end), expected, begin)


@test
def what_is_no_time_of_day_is_refused():
    for text in ("25:00", "7:", "07:59:61", "07:59:5ms", "+7:59", ":30"):
        result = slow_at(100).analyze("explain", "--at", text)
        same(result.returncode, 2, text)
        has(result.stderr, "07:59:00.250 by the local clock")


@test
def a_trace_without_a_wall_clock_says_what_to_give_instead():
    trace = Trace()
    trace.run(0, SERVER)
    for option in ("--at", "--begin", "--end"):
        result = trace.analyze("explain", option, "07:59")
        same(result.returncode, 1)
        has(result.stderr, "does not say what time of day it was")


@test
def the_next_step_works_when_it_is_pasted():
    trace, socket = warm_server()
    trace.receive(100, SERVER, socket)
    trace.block(100, SERVER, PIPE)
    trace.resume(500, SERVER)
    trace.answer(500, SERVER, socket)

    def analyze(*arguments):
        return subprocess.run([BUILD / "lrec-analyze", *arguments], capture_output=True, text=True,
                              check=True).stdout

    with tempfile.TemporaryDirectory(prefix="it's a ") as folder:
        trace.build(folder)
        step = analyze(folder).split("next: lrec analyze ")[1].splitlines()[0]
        has(analyze(*shlex.split(step)), "pipe_read")


main()
