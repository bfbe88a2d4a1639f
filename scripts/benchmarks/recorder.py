"""What recording costs."""

import os
import re
import shlex
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import partial

from .measure import (PERF_SCHEDULER, SCHEDULER_EVENTS, Bench, lrec_events, lrec_lost, mix,
                      perf_events, row, run, size_of, timed)

# As a recorder's COMMAND it keeps the recorder going, while the workload runs beside it.
GATE = "-- sh -c 'echo ready; cat'"
PERF_THREADS = f"{PERF_SCHEDULER} --threads -o perf.data {GATE}"
PIPE_LOOPS = 100_000
PIPE = f"taskset -c 0 perf bench sched pipe -l {PIPE_LOOPS}"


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
        process.communicate()


@dataclass(frozen=True)
class Cost:
    during_ns: int  # of the recorder's CPU time
    workload_ns: float


def beside(recorder: str, workload: str) -> Cost:
    with running(recorder, 1.2) as process:  # until start-up is over, kernel symbols included
        before = cpu_ns(process.pid)
        elapsed = timed(workload)["ns"]
        time.sleep(0.6)  # until the last events are written
        return Cost(cpu_ns(process.pid) - before, elapsed)


def with_lrec(options: str, workload: str) -> dict[str, float]:
    cost = beside(f"lrec record {options} {GATE}", workload)
    events = lrec_events("lrec.data", SCHEDULER_EVENTS)
    return {"cpu": cost.during_ns / events, "bytes": size_of("lrec.data") / events,
            "lost": lrec_lost("lrec.data"), "rate": lrec_events("lrec.data") / cost.workload_ns * 1e3}


def with_perf(workload: str) -> dict[str, float]:
    cost = beside(PERF_THREADS, workload)
    events = perf_events("perf.data")
    return {"cpu": cost.during_ns / events, "bytes": size_of("perf.data") / events}


def cost_and_size(bench: Bench) -> None:
    got = bench.in_turns(lrec=partial(with_lrec, "-P sched", mix(2)), perf=partial(with_perf, mix(2)))
    row("bytes per event, mix", got["lrec.bytes"], "perf", got["perf.bytes"])
    row("recorder's CPU, ns per event, mix", got["lrec.cpu"], "perf", got["perf.cpu"])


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
    got = replace(bench, rounds=5 * bench.rounds).in_turns(
        lrec=partial(slowed_by, partial(running, f"lrec record -P sched {GATE}", 0.1)),
        default=partial(slowed_by, partial(running, f"lrec record {GATE}", 0.1)),
        perf=partial(slowed_by, partial(running, PERF_THREADS, 0.1)))
    lrec, default, perf = (statistics.quantiles(got[f"{name}.ns"]) for name in ("lrec", "default", "perf"))
    row("workload slowed, ns per round trip, pipe", lrec, "perf", perf)
    row("the same with the default profiles", default, "perf", perf)


def loss(bench: Bench) -> None:
    pipes = " ".join(f"taskset -c {cpu} perf bench sched pipe -l {2 * PIPE_LOOPS} &"
                     for cpu in sorted(os.sched_getaffinity(0)))
    got = bench.in_turns(lrec=partial(with_lrec, "", f"sh -c '{pipes} wait'"))
    row("a pipe on every CPU, default profiles, million events a second", got["lrec.rate"])
    row("events lost at that rate", got["lrec.lost"])
