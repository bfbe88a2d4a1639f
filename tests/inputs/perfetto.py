#!/usr/bin/env python3
"""Perfetto traces with planted waits, in each encoding."""

import zlib

from binary_traces import *
from scenario import has, lacks, main, test

EVENTS, PLANTED = busy_machine(1)
ONE_WAIT = [(1000, 0, "waking", 0, 7), (1500, 0, "switch", 0, 7)]
MS = 10**6


def encoded(encode=bundle, size=100):
    return [encode(cpu, some) for cpu, some in in_rounds(EVENTS, size)]


def on_cpu(*events):
    return packet(_1=message(_1=0, _2=list(events)))


@test
def every_encoding_gives_the_planted_waits():
    for encode in bundle, compact_bundle:
        for size in 7, 5000:
            same(waits(b"".join(encoded(encode, size))), PLANTED)
    same(waits(message(_1=message(_50=zlib.compress(bundle(0, ONE_WAIT)))) + message(_1=message(_133=zstd(packet())))), [(1000, 500, 7)])
    packets = encoded(compact_bundle)
    for field, pack in ("_50", zlib.compress), ("_133", zstd):
        same(waits(b"".join(message(_1=message(**{field: pack(b"".join(packets[at:at + 9]))})) for at in range(0, len(packets), 9))), PLANTED)


@test
def what_does_not_fit_in_memory_is_spooled():
    padded = [packet(_1=message(_1=cpu, _2=[ftrace_event(event) for event in some]), _999=bytes(50000)) for cpu, some in in_rounds(EVENTS, 50)]
    same(waits(b"".join(message(_1=message(_50=zlib.compress(one))) for one in padded)), PLANTED)


@test
def compact_events_get_their_thread_from_the_switch_before():
    columns = "start_ns woken_by waker_tid"
    compact = b"".join(encoded(lambda cpu, some: compact_bundle(cpu, some, 1)))
    truth = {event[0]: event[3] for event in EVENTS if event[2] == "waking"}
    same([row for row in rows(compact, "waits", columns, "wakeup", "--log") if row[2] != (truth[row[0]] or None)], [])
    same({row[1] for row in rows(b"".join(encoded(lambda cpu, some: compact_bundle(cpu, some, 8))), "waits", columns, "wakeup", "--log")}, {"irq"})
    same(rows(compact, "threads", "tid running_ns", "cpu"), rows(b"".join(encoded()), "threads", "tid running_ns", "cpu"))
    same(rows(compact_bundle(0, ONE_WAIT), "cpus", "idle_ns", "cpu"), [(0,)])


@test
def a_loss_discards_the_waits_that_it_overlaps():
    before, after = bundle(1, [(900, 1, "switch", 0, 9)]), [(2000, 1, "switch", 9, 0)]
    same(len(waits(bundle(0, ONE_WAIT) + before + bundle(1, after))), 1)
    for lossy in before + bundle(1, after, _3=1), before + packet(_42=1) + bundle(1, after), bundle(1, after, _10=1800):
        same(waits(bundle(0, ONE_WAIT) + lossy), [])
    same(len(waits(packet(_42=1) + bundle(0, ONE_WAIT))), 1)


@test
def a_cut_trace_gives_only_true_waits():
    data = b"".join(encoded())
    found = waits(data[:len(data) // 2 + 1])
    assert len(found) > len(PLANTED) / 3 and set(found) <= set(PLANTED)
    same(report(data[:-1], "info")["trace"]["complete"], False)


@test
def a_bomb_is_refused():
    one = message(_1=message(_50=zlib.compress(packet(_999=bytes(30 << 20)), 9)))
    has(analyze(one * 40, "info").stderr, "bomb")


@test
def the_process_tree_gives_pids_parents_and_names():
    tree = packet(_2=message(_1=[message(_1=5, _2=4, _3="com.example.long.name"), message(_1=4, _2=1)], _2=message(_1=7, _3=5)))
    data = bundle(0, ONE_WAIT) + on_cpu(message(_1=1600, _2=5, _3=message(_2="hello"))) + tree
    for options in ("--pid", "5"), ("--tree", "4"):
        same(rows(data, "threads", "tid pid", "wakeup", *options), [(7, 5)])
    same(rows(data, "events", "comm", "events", "-e", "print"), [("ample.long.name",)])


def snapshot(*clocks, **fields):
    return packet(_6=message(_1=[message(_1=clock[0], _2=clock[1], **(clock[2] if clock[2:] else {})) for clock in clocks]), **fields)


@test
def clocks_become_boot_time_and_the_time_of_day():
    clocks = snapshot((6, 10**9), (5, 400), (1, 1700000000 * 10**9))
    same(waits(clocks + bundle(0, ONE_WAIT, _5=4))[0][0], 10**9 + 600)
    same(waits(bundle(0, ONE_WAIT, _5=3, _6=100, _7=5100))[0][0], 6000)
    has(analyze(clocks + bundle(0, ONE_WAIT, _5=4), "wakeup", "--log", "--wall-clock").stdout, "2023-11-14T22:13:20.00000")


@test
def track_events_are_spans():
    def slice_(time, kind, **fields):
        return packet(_10=2, _8=time, _11=message(_9=kind, **fields))

    data = (snapshot((6, 50 * MS), (3, 10 * MS)) + snapshot((3, 11 * MS), (64, 7, {"_3": 1, "_4": 1000}), _10=2) +
            packet(_10=2, _13=1, _59=message(_58=64, _11=message(_11=30)), _60=message(_1=30, _4=message(_1=5, _2=7, _5="main")),
                   _12=message(_2=message(_1=1, _2="outer"))) +
            packet(_10=2, _60=message(_1=31, _3=message(_1=5))) +
            slice_(1, 1, _10=1) + slice_(2, 1, _23="inner") + slice_(3, 1, _23="a|b", _11=31) + slice_(4, 2) + slice_(5, 2) +
            slice_(6, 2, _11=31) + packet(_10=2, _8=7, _11=message(_23="old", _6=message(_2=ord("X"), _3=8))))
    same(rows(data, "instances", "name start_ns duration_ns tid", "pairs", "--log"),
         [("inner", 51003000, 7000, 7), ("outer", 51001000, 14000, 7), ("a|b", 51006000, 15000, None), ("old", 51028000, 8000, 7)])


def timeline(field, cookie, start, end):
    return (packet(_8=start, _76=message(**{field: message(_1=cookie, _2=77, _4=7)})) +
            packet(_8=end, _76=message(_5=message(_1=cookie))))


@test
def the_frame_timeline_sets_a_frames_start_and_budget():
    running = bundle(0, [(MS, 0, "switch", 0, 7), (90 * MS, 0, "switch", 7, 0)])
    spans = on_cpu(message(_1=14 * MS, _2=7, _3=message(_2="B|7|Choreographer#doFrame 77\n")), message(_1=22 * MS, _2=7, _3=message(_2="E|7\n")))
    same(rows(running + spans, "stalls", "kind", "explain"), [])
    planned = timeline("_3", 1, 10 * MS, 20 * MS) + timeline("_4", 2, 14 * MS, 29 * MS)
    same(rows(running + spans + planned, "stalls", "kind start_ns duration_ns", "explain"), [("frame", 10 * MS, 12 * MS)])
    same(rows(running + planned, "stalls", "kind start_ns duration_ns", "explain"), [("frame", 14 * MS, 15 * MS)])
    lacks(analyze(running + planned, "block").stderr, "lrec record")


@test
def events_that_the_schema_lacks_keep_their_fields():
    described = message(_1=65536, _2=message(_1="sched_waking", _2=[message(_1="pid", _3=1, _5=3), message(_1="comm", _3=2, _5=9)]))
    data = packet(_1=message(_1=0, _11=described, _2=[
        message(_1=1000, _2=0, _65536=message(_1=7, _2="t7")), message(_1=1100, _2=0, _41=message(_1=3, _2="x")),
        message(_1=1200, _2=0, _327=message(_1="mine", _2=message(_1="a", _4=-1))), ftrace_event(ONE_WAIT[1])]))
    same(rows(data, "events", "name fields", "events")[:3],
         [("sched_waking", {"pid": 7, "comm": "t7"}), ("ftrace_event_41", {"field1": 3, "field2": "x"}), ("mine", {"a": -1})])
    same(waits(data), [(1000, 500, 7)])


@test
def a_blocked_reason_may_be_an_interned_symbol():
    def blocked(time, name):
        return packet(_12=message(_26=message(_1=3, _2=name)), _1=message(_1=0, _2=[
            message(_1=time, _2=7, _4=message(_2=7, _4=2, _6=0)), ftrace_event((time + 10, 0, "waking", 0, 7)),
            message(_1=time + 11, _2=0, _18=message(_1=7, _2=3)), ftrace_event((time + 20, 0, "switch", 0, 7))]))

    same(rows(blocked(100, "first") + blocked(200, "second"), "sleeps", "reason", "sleep", "--log"), [("[first]",), ("[second]",)])


main()
