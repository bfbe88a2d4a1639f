#!/usr/bin/env python3
"""perf.data files with planted waits, in forms that the perf here may not write."""

from unittest import mock

from binary_traces import *
from scenario import has, main, test

EVENTS, PLANTED = busy_machine(2, count=12000)
ONE_WAIT = [(1000, 0, "waking", 5, 7), (1500, 0, "switch", 5, 7)]
USUAL = IDENTIFIER | TID | TIME | CPU | RAW
PERF = Perf()


@test
def every_layout_gives_the_planted_waits():
    for perf in PERF, Perf(">"), Perf(attr_size=200), Perf(sample_type=ID | TID | TIME | CPU | RAW), Perf(sample_type=USUAL | READ | CALLCHAIN):
        records = perf.samples(EVENTS)
        same(waits(perf.file(records)), PLANTED)
        same(waits(perf.pipe(records)), PLANTED)
        same(waits(perf.pipe(perf.record(81, zstd(perf.samples(ONE_WAIT))))), [(1000, 500, 7)])


@test
def records_may_lie_across_compressed_ones():
    packed = zstd(PERF.samples(EVENTS))
    parts = [packed[at:at + 9999] for at in range(0, len(packed), 9999)]
    same(waits(PERF.file(b"".join(PERF.record(81, part) for part in parts))), PLANTED)
    same(waits(PERF.file(b"".join(PERF.record(83, PERF.pack("Q", len(part)) + part + bytes(-len(part) % 8)) for part in parts))), PLANTED)


@test
def a_bomb_is_refused():
    has(analyze(PERF.file(PERF.record(81, zstd(PERF.record(99, bytes(60000)) * 3000))), "info").stderr, "bomb")


@test
def unknown_records_and_attached_data_are_passed_over():
    records = PERF.record(200, bytes(24)) + PERF.record(71, PERF.pack("Q32x", 48)) + b"\xff" * 48 + PERF.samples(ONE_WAIT)
    same(waits(PERF.file(records)), [(1000, 500, 7)])


@test
def a_loss_reaches_back_to_the_last_event_of_its_cpu():
    def lossy(last):
        return PERF.file(PERF.samples(ONE_WAIT) + PERF.sample((last, 1, "switch", 0, 9)) + PERF.record(2, PERF.pack("QQ", 7, 33) + PERF.trailer(2000, 1)))

    same(waits(lossy(1200)), [])
    same(len(waits(lossy(1600))), 1)
    same(report(lossy(1200), "info")["trace"]["lost_events"], 33)


@test
def lost_samples_are_counted_once():
    def closing(lost, flags=0):
        return PERF.record(13, PERF.pack("Q", lost) + PERF.trailer(0, 0), flags)

    def lost(records):
        return report(PERF.file(PERF.samples(ONE_WAIT) + records), "info")["trace"]["lost_events"]

    reported = PERF.record(2, PERF.pack("QQ", 7, 33) + PERF.trailer(2000, 1))
    same(lost(closing(40)), 40)
    same(lost(reported + closing(33)), 33)
    same(lost(reported + closing(30) + closing(10)), 40)
    same(lost(reported + PERF.record(13, PERF.pack("Q", 5) + PERF.trailer(2100, 1))), 38)
    same(lost(closing(40, 1 << 15)), 0)


@test
def a_loss_that_lasts_to_the_end_is_on_the_cpu_that_the_index_names():
    for cpu, count in (0, 1), (1, 0):
        index = PERF.record(69, PERF.pack("5Q", 1, 7, 0, cpu, 0))
        events = PERF.samples([*ONE_WAIT, (1200, 1, "switch", 0, 9), (1600, 0, "switch", 7, 5)])
        same(len(waits(PERF.file(index + events + PERF.record(13, PERF.pack("Q", 9) + PERF.trailer(0, 0))))), count)


@test
def the_build_id_in_the_kernels_mapping_finds_perfs_cached_symbols():
    perf, build_id = Perf(sample_type=USUAL | CALLCHAIN), bytes(range(20))
    mapping = perf.record(10, perf.pack("iiQQQB3x20s8x24s", -1, 0, 0, 0, 0, 20, build_id, b"[kernel.kallsyms]_text") + perf.trailer(0, 0), 1 << 14 | 1)
    sleep = perf.sample((900, 0, "switch", 7, 5), chain=(2**64 - 128, 0xffff000000001004, 0xffff000000002004))
    with tempfile.TemporaryDirectory() as home, mock.patch.dict(os.environ, HOME=home):
        cache = Path(home, ".debug/[kernel.kallsyms]", build_id.hex())
        cache.mkdir(parents=True)
        (cache / "kallsyms").write_text("ffff000000001000 T schedule\nffff000000002000 t pipe_read\nffff000000003000 t end\n")
        same(rows(perf.file(mapping + sleep + perf.samples(ONE_WAIT)), "sleeps", "tid reason", "sleep", "--log"), [(7, "reading a pipe")])


@test
def flags_tell_an_interrupt_from_the_thread_that_it_hit():
    for flags, waker in (0, ("thread", 5)), (8, ("irq", None)), (16, ("softirq", None)):
        same(rows(PERF.file(PERF.sample(ONE_WAIT[0], flags) + PERF.sample(ONE_WAIT[1])), "waits", "woken_by waker_tid", "wakeup", "--log"), [waker])


@test
def names_give_pids_unless_they_are_of_a_namespace():
    name = PERF.record(3, PERF.pack("II8s", 6, 7, b"t7") + PERF.trailer(0, 0))
    for seen_as, pid in (None, 6), (1, None):
        data = PERF.file(name + b"".join(PERF.sample(event, seen_as=seen_as) for event in ONE_WAIT))
        same(rows(data, "threads", "tid pid", "wakeup"), [(7, pid)])


@test
def a_call_chain_is_named_by_the_symbols_that_simpleperf_saves():
    perf, symbols = Perf(sample_type=USUAL | CALLCHAIN), b"ffff000000001000 T schedule\nffff000000002000 t pipe_read\nffff000000003000 t end\n"
    chain = (2**64 - 128, 0xffff000000001004, 0xffff000000002004, 2**64 - 512, 0x400000)
    data = perf.file(perf.record(32769, perf.pack("I", len(symbols)) + symbols) + perf.sample((900, 0, "switch", 7, 5), chain=chain) + perf.samples(ONE_WAIT))
    same(rows(data, "sleeps", "tid reason", "sleep", "--log"), [(7, "reading a pipe")])
    same(rows(data, "events", "fields", "events", "-e", "kernel_stack"), [({"caller": ["schedule", "pipe_read"]},)])


@test
def switch_records_stand_in_for_the_tracepoint():
    def wide(time, prev, to, flags=0):
        return (PERF.record(15, PERF.pack("ii", to, to) + PERF.trailer(time, 0, prev), 0x2000 | flags) +
                PERF.record(15, PERF.pack("ii", prev, prev) + PERF.trailer(time + 1, 0, to)))

    def own(time, tid, flags):
        return PERF.record(14, PERF.trailer(time, 0, tid), flags)

    counters = Perf(sample_type=USUAL & ~RAW)
    data = counters.file(wide(100, 0, 7) + wide(200, 7, 8, 0x4000) + wide(500, 8, 7) + wide(600, 7, 0) + wide(900, 0, 8))
    same(rows(data, "waits", "tid duration_ns", "wakeup", "--preempted", "--log"), [(7, 300)])
    same(rows(data, "cpus", "idle_ns switches", "cpu"), [(300, 5)])
    has(analyze(data, "wakeup").stderr, "without --preempted")
    data = counters.file(own(100, 7, 0) + own(200, 7, 0x6000) + own(500, 7, 0))
    same(rows(data, "waits", "tid duration_ns", "wakeup", "--preempted", "--log"), [(7, 300)])
    same(rows(data, "cpus", "idle_ns", "cpu"), [(0,)])


@test
def a_cut_pipe_gives_true_waits_and_a_cut_file_its_counts():
    records = PERF.samples(EVENTS)
    found = waits(PERF.pipe(records)[:-len(records) // 2 - 1])
    assert len(found) > len(PLANTED) / 3 and set(found) <= set(PLANTED)
    result = analyze(PERF.file(records)[:len(records) // 2], "info")
    has(result.stderr, "lacks the formats")
    has(result.stdout, "event_2_7")


@test
def the_time_of_day_comes_from_the_clock_data():
    data = PERF.file(PERF.samples(ONE_WAIT), {29: PERF.pack("IIQQ", 1, 1, 1700000000 * 10**9, 1000)})
    has(analyze(data, "wakeup", "--log", "--wall-clock").stdout, "2023-11-14T22:13:20.000000")
    has(analyze(PERF.file(PERF.samples(ONE_WAIT)), "wakeup", "--wall-clock").stderr, "-k mono")


main()
