#!/usr/bin/env python3
"""A cause that is planted in a random schedule is found, whatever else is going on."""

import json
import random

from delays import HOLDER, disk, hog, lock
from recorded import SERVER, TIMER, Report, Thread, main, same, test, warm_server

REQUESTS = 100

CAUSES = {"lock": (lock, "holder"), "block_io": (disk, None), "preempted": (hog, "hog")}


def chatter(trace, rng, start, end):
    """The holder takes short naps, so that a path through it has many steps."""
    while (start := start + rng.uniform(0.5, 20)) < end - 1:
        trace.sleep(start, HOLDER, TIMER)
        trace.resume(start + 0.05, HOLDER, cpu=1)


def schedule(seed, cause, share, crowd=0, idle_ms=0, exits=False):
    """Returns the trace, and the time that all its requests took."""
    rng = random.Random(seed)
    trace, socket = warm_server(count=0)
    trace.run(0, HOLDER, 1)
    slow = set(rng.sample(range(REQUESTS - 1), round(share * REQUESTS) - 1)) | {REQUESTS - 1}
    now, total = 1, 0
    for number in range(REQUESTS):
        now = round(now + rng.uniform(0.5, 5) + idle_ms * (number == REQUESTS - 1), 3)
        own, delay = round(rng.uniform(0.05, 1), 3), rng.randrange(110, 400) * (number in slow)
        trace.receive(now, SERVER, socket)
        if delay:
            CAUSES[cause][0](trace, now + own / 2, now + own / 2 + delay)
            chatter(trace, rng, now, now + delay)
        trace.answer(now := now + own + delay, SERVER, socket)
        total += own + delay
    for number in range(3 * crowd):
        trace.run(now * number / (3 * crowd), Thread("crowd", 1000 + number % crowd), 2)
    if exits:
        trace.exit(now, HOLDER)
    trace.end(now + 10)
    return trace, total


def check(seed, cause, share, **scene):
    trace, total_ms = schedule(seed, cause, share, **scene)
    report = Report(json.loads(trace.output("summary", "--format", "json")))
    rows, context = report.tables["breakdown"], (seed, cause, share, scene)
    own = [row for row in report.stalls if row["is_target"]]
    same([(row["cause"], row["culprit_comm"], row["occurrences"]) for row in own],
         [(cause, CAUSES[cause][1], round(share * REQUESTS))], context)
    same((rows[0]["work"], rows[0]["cause"]), ("slow", cause), context)
    assert abs(sum(row["duration_ns"] for row in rows) / 1e6 - total_ms) < 0.01, context
    for work in {row["work"] for row in rows}:
        assert abs(sum(row["share"] for row in rows if row["work"] == work) - 1) < 1e-3, context


@test
def whether_one_request_in_a_hundred_suffers_or_all():
    for seed, share in enumerate((0.01, 0.1, 0.5, 0.9, 1)):
        for cause in CAUSES:
            check(seed, cause, share)


@test
def beside_ten_thousand_busy_threads():
    check(5, "lock", 0.01, crowd=10000)
    check(6, "preempted", 1, crowd=10000)


@test
def after_a_minute_of_idling():
    for cause in CAUSES:
        check(7, cause, 0.01, idle_ms=60000)


@test
def when_the_culprit_exits():
    for share in (0.01, 1):
        check(8, "lock", share, exits=True)


main()
