"""What recording costs."""

import os
import re
import resource
import shlex
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from .measure import (PERF_SCHEDULER, SCHEDULER_EVENTS, Bench, lrec_events, lrec_lost, mix,
                      perf_events, row, run, size_of, timed)

# As a recorder's COMMAND it keeps the recorder going, while the workload runs beside it.
GATE = "-- sh -c 'echo ready; cat'"
PERF_THREADS = f"{PERF_SCHEDULER} --threads -o perf.data {GATE}"
PIPE_LOOPS = 100_000
PIPE = f"taskset -c 0 perf bench sched pipe -l {PIPE_LOOPS}"
FIO = ("fio --name=job --filename=fio.dat --size=16m --rw=randrw --bs=4k --invalidate=0 "
       "--time_based --runtime=1 --output=/dev/null")


def cpu_ns(pid: int) -> int:
    return time.clock_gettime_ns(~pid << 3 | 2)  # what clock_getcpuclockid() gives


@contextmanager
def running(recorder: str, settle_seconds: float) -> Iterator["subprocess.Popen[str]"]:
    shutil.rmtree("perf.data", ignore_errors=True)
    with subprocess.Popen(shlex.split(recorder), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL, text=True) as process:
        assert process.stdout and process.stdout.readline() == "ready\n", recorder
        time.sleep(settle_seconds)
        yield process
        if process.returncode is None:
            process.communicate()


@dataclass(frozen=True)
class Cost:
    during_ns: int  # of the recorder's CPU time
    whole_ns: float
    workload_ns: float
    output: str


def children_cpu_ns() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (usage.ru_utime + usage.ru_stime) * 1e9


def beside(recorder: str, workload: str) -> Cost:
    with running(recorder, 1.2) as process:  # until start-up is over, kernel symbols included
        before = cpu_ns(process.pid)
        elapsed = timed(workload)["ns"]
        time.sleep(0.6)  # until the last events are written
        during, others = cpu_ns(process.pid) - before, children_cpu_ns()
        output = process.communicate()[0]
        return Cost(during, children_cpu_ns() - others, elapsed, output)


def with_lrec(options: str, workload: str) -> dict[str, float]:
    cost = beside(f"lrec record {options} {GATE}", workload)
    events = lrec_events("lrec.data", SCHEDULER_EVENTS)
    return {"cpu": cost.during_ns / events, "whole": cost.whole_ns / 1e6,
            "bytes": size_of("lrec.data") / events, "lost": lrec_lost("lrec.data"),
            "rate": lrec_events("lrec.data") / cost.workload_ns * 1e3,
            "share": 100 * cost.during_ns / (cost.workload_ns + 0.6e9)}


def with_perf(workload: str) -> dict[str, float]:
    cost = beside(PERF_THREADS, workload)
    events = perf_events("perf.data")
    return {"cpu": cost.during_ns / events, "whole": cost.whole_ns / 1e6,
            "bytes": size_of("perf.data") / events}


@contextmanager
def bare_instance() -> Iterator[Path]:
    """The scheduler events, switched on in an instance that is set up like lrec's."""
    instance = Path(f"/sys/kernel/tracing/instances/bench-{os.getpid()}")
    instance.mkdir()
    try:
        (instance / "trace_clock").write_text("mono")
        (instance / "buffer_size_kb").write_text("8192")
        (instance / "buffer_percent").write_text("12")
        for event in SCHEDULER_EVENTS:
            (instance / "events/sched" / event / "enable").write_text("1")
        yield instance
    finally:
        (instance / "events/enable").write_text("0")
        instance.rmdir()


def with_drain(ring: str, workload: str) -> dict[str, float]:
    with bare_instance() as instance:
        cost = beside(f"drain {instance} {ring}", workload)
    return {"cpu": cost.during_ns / int(cost.output)}


def cost_and_size(bench: Bench) -> None:
    compile_ = f"make -s -B -j{os.cpu_count()} -C {bench.root} BUILD={Path.cwd()} {Path.cwd()}/libcommon.a"
    for name, workload in (("mix", mix(2)), ("compile", compile_)):
        got = bench.in_turns(lrec=partial(with_lrec, "-P sched", workload),
                             perf=partial(with_perf, workload))
        row(f"bytes per event, {name}", got["lrec.bytes"], "perf", got["perf.bytes"])
        row(f"recorder's CPU, ns per event, {name}", got["lrec.cpu"], "perf", got["perf.cpu"])
        row("the same from start to exit, ms in all", got["lrec.whole"], "perf", got["perf.whole"])

    got = bench.in_turns(lrec=partial(with_lrec, "-P sched", PIPE),
                         perf=partial(with_perf, PIPE),
                         drain=partial(with_drain, "mmap", PIPE),
                         read=partial(with_lrec, "-P sched --ring read", PIPE),
                         drain_read=partial(with_drain, "read", PIPE))
    row("bytes per event, pipe", got["lrec.bytes"], "perf", got["perf.bytes"])
    row("recorder's CPU, ns per event, pipe", got["lrec.cpu"], "perf", got["perf.cpu"])
    row("the same", got["lrec.cpu"], "draining alone", got["drain.cpu"])
    row("the same with `--ring read`", got["read.cpu"], "draining alone", got["drain_read.cpu"])


def round_trip_ns() -> float:
    """By the workload's own clock, and briefly, so that the machine's speed has no time to change."""
    output = run(f"taskset -c 0 perf bench sched pipe -l {PIPE_LOOPS // 5}")
    return float(re.findall(r"([\d.]+) usecs/op", output)[0]) * 1000


def slowed_by(tracer: Callable[[], AbstractContextManager[object]]) -> dict[str, float]:
    before = round_trip_ns()
    with tracer():
        traced = round_trip_ns()
    return {"ns": traced - (before + round_trip_ns()) / 2}


def slowdown(bench: Bench) -> None:
    """The differences are smaller than the noise, so this takes many rounds, and shows quartiles."""
    got = replace(bench, rounds=10 * bench.rounds).in_turns(
        floor=partial(slowed_by, bare_instance),
        lrec=partial(slowed_by, partial(running, f"lrec record -P sched {GATE}", 0.1)),
        default=partial(slowed_by, partial(running, f"lrec record {GATE}", 0.1)),
        perf=partial(slowed_by, partial(running, PERF_THREADS, 0.1)))
    lrec, floor, default, perf = (statistics.quantiles(got[f"{name}.ns"])
                                  for name in ("lrec", "floor", "default", "perf"))
    row("workload slowed, ns per round trip, pipe", lrec, "perf", perf)
    row("the same", lrec, "events on, no reader", floor)
    row("the same with the default profiles", default, "perf", perf)


def stacks_and_system_calls(bench: Bench) -> None:
    def lrec(profiles: str, names: tuple[str, ...], workload: str) -> dict[str, float]:
        run(f"lrec record -P {profiles} -- {workload}")
        return {"bytes": size_of("lrec.data") / lrec_events("lrec.data", names)}

    def perf(options: str, workload: str) -> dict[str, float]:
        run(f"perf record -q -N -z -m 16M -o single.data {options} -- {workload}")
        return {"bytes": size_of("single.data") / perf_events("single.data")}

    stacks = "-a -g -e sched:sched_switch -e sched:sched_waking/call-graph=no/"
    got = bench.in_turns(lrec=partial(lrec, "sched,stacks", SCHEDULER_EVENTS, mix(2)),
                         perf=partial(perf, stacks, mix(2)))
    row("bytes per scheduler event with stacks, mix", got["lrec.bytes"], "perf -g", got["perf.bytes"])
    got = bench.in_turns(lrec=partial(lrec, "syscalls", ("sys_enter", "sys_exit"), FIO),
                         perf=partial(perf, "-e raw_syscalls:*", FIO))
    row("bytes per system call event, fio", got["lrec.bytes"], "perf", got["perf.bytes"])


def start_loss_and_idling(bench: Bench) -> None:
    got = bench.in_turns(lrec=partial(timed, "lrec record -P sched -- true"),
                         default=partial(timed, "lrec record -- true"),
                         perf=partial(timed, f"{PERF_SCHEDULER} -o single.data -- true"))
    row("`record -- true`, ms", got["lrec.ms"], "perf", got["perf.ms"])
    row("the same with the default profiles", got["default.ms"], "perf", got["perf.ms"])

    def on_every_cpu(command: str) -> str:
        each = " ".join(f"taskset -c {cpu} {command} &" for cpu in sorted(os.sched_getaffinity(0)))
        return f"sh -c '{each} wait'"

    def calls() -> dict[str, float]:
        copy = "dd if=/dev/zero of=/dev/null bs=1 count=1000000"
        elapsed = timed(f"lrec record -- {on_every_cpu(copy)}")["ns"]
        return {"rate": lrec_events("lrec.data") / elapsed * 1e3, "lost": lrec_lost("lrec.data")}

    storm = on_every_cpu(f"perf bench sched pipe -l {2 * PIPE_LOOPS}")
    got = bench.in_turns(lrec=partial(with_lrec, "-P sched", storm),
                         default=partial(with_lrec, "", storm),
                         calls=calls,
                         quiet=partial(with_lrec, "-P sched,stacks,irq,block", "sleep 3"))
    row("a pipe on every CPU, million events a second", got["lrec.rate"])
    row("events lost at that rate", got["lrec.lost"])
    row("the same with the default profiles", got["default.lost"])
    row("`dd bs=1` on every CPU, default profiles, million events a second", got["calls.rate"])
    row("events lost at that rate", got["calls.lost"])
    row("quiet machine, default profiles, % of a CPU", got["quiet.share"])
