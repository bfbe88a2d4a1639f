#!/usr/bin/env python3
"""Random parts of a schedule with planted causes are shed. No verdict on the rest is false."""

import json
import random
from collections import defaultdict

from delays import HOLDER, disk, hog, lock
from recorded import CONDITION, SERVER, Report, main, same, test
from windowed import SHED_HOOKS_TOO, WATCHED_SINCE_MS, Windowed

CAUSES = {("lock", "holder"): lock, ("block_io", None): disk, ("preempted", "hog"): hog}


def schedule(rng, causes):
    """A request for each of CAUSES, where None is a fast one. Returns their times by cause."""
    trace, planted, now = Windowed(SERVER), defaultdict(list), 1
    socket = trace.socket(SERVER, 5)
    trace.loop(SERVER)
    trace.run(0, HOLDER, 1)
    for cause in causes:
        start = round(now + rng.uniform(0.5, 5), 1)
        now = round(start + 0.2 + (rng.randrange(1100, 1400) / 10 if cause else 0), 1)
        trace.receive(start, SERVER, socket)
        if cause:
            CAUSES[cause](trace, start + 0.1, now - 0.1)
        trace.write(now, SERVER, socket)
        trace.watch(start, now, SERVER, socket)
        trace.idle(now, SERVER)
        planted[cause].append((start, now))
    trace.end(now + 10)
    return trace, planted, now


def check(trace, planted, hidden, context):
    """Returns the rows that name a cause."""
    for start, end in hidden:
        trace.shed(start, end)
    report = Report(json.loads(trace.output("summary", "--format", "json")))
    rows = [row for row in report.stalls if row["is_target"] and row["cause"] != "unknown"]
    for row in rows:
        times = planted[row["cause"], row["culprit_comm"]]
        assert any(abs(row["duration_ns"] / 1e6 - (end - start)) < 0.01
                   for start, end in times), (context, row)
        assert row["occurrences"] <= len(times), (context, row)
    total_ms = sum(end - start for times in planted.values() for start, end in times)
    told_ms = sum(row["duration_ns"] for row in report.tables["breakdown"]) / 1e6
    assert abs(told_ms / total_ms - 1) < 1e-4, (context, told_ms, total_ms)
    assert report.document["outcome"] != "clear", context
    return rows


@test
def every_cause_and_length_that_is_told_was_planted():
    found = 0
    for seed in range(30):
        rng = random.Random(seed)
        causes = rng.sample(list(CAUSES), 2) * rng.randint(1, 8) + [None] * 100
        trace, planted, end = schedule(rng, rng.sample(causes, len(causes)))
        edges = sorted(rng.sample(range(1, int(end)), 2 * rng.randint(1, 6)))
        hidden = [(start + 0.05, stop + 0.05) for start, stop in zip(edges[::2], edges[1::2])]
        found += len(check(trace, planted, hidden, seed))
    assert found > 30, found


@test
def among_thousands_a_request_with_detail_stands_for_none_without():
    seen, unseen = ("lock", "holder"), ("block_io", None)
    rng = random.Random(0)
    trace, planted, _ = schedule(rng, [None] * 20 + ([seen] * 7 + [unseen] * 9) * 400)
    times = planted[unseen]
    hidden = [(first[0] - 0.25, last[1] + 0.25) for first, last in zip(times[::9], times[8::9])]
    same([row["occurrences"] for row in check(trace, planted, hidden, "")], [len(planted[seen])])


@test
def a_request_counts_once_if_the_watch_and_the_events_date_it_on_either_side_of_the_handover():
    for skew in -0.002, 0.002:
        trace = Windowed(SERVER)
        socket = trace.socket(SERVER, 5)
        trace.loop(SERVER)
        trace.arrive(WATCHED_SINCE_MS + skew, socket, wake=SERVER)
        trace.stir(0.6, SERVER)
        trace.read(0.6, SERVER, socket)
        trace.watch(WATCHED_SINCE_MS - skew, 1, SERVER, socket)
        trace.answer(1, SERVER, socket)
        trace.end(10)
        same(len(trace.requests()), 1, skew)


@test
def a_wait_is_within_a_request_that_a_poll_has_dated_a_jiffy_late():
    trace, _, _ = schedule(random.Random(0), [None] * 20)
    socket = trace.socket(SERVER, 6)
    trace.shed(90, 130, SHED_HOOKS_TOO)
    trace.receive(100, SERVER, socket)
    trace.futex_wait(100.1, 700, SERVER, CONDITION, by=HOLDER)
    trace.write(700, SERVER, socket)
    trace.watch(104, 700, SERVER, socket)
    trace.end(710)
    same(trace.explain().verdicts, [("server", 596, "lock", "holder")])


@test
def a_time_without_detail_is_no_halt_that_hides_the_next():
    trace, _, _ = schedule(random.Random(0), [None] * 20)
    stale, other, slow = (trace.socket(SERVER, fd) for fd in (6, 7, 8))
    trace.serve(80, SERVER, stale)
    trace.arrive(85, stale, cpu=2)
    trace.shed(90, 810)
    trace.resume(790, SERVER)
    trace.watch(790, 796, SERVER, other)
    trace.read(1400, SERVER, stale)
    trace.read(1400.1, SERVER, slow)
    trace.write(1401, SERVER, slow)
    trace.watch(801, 1401, SERVER, slow)
    trace.end(1410)
    same(trace.explain().verdicts[0], ("server", 600, "busy", "server"))


main()
