"""Running and timing commands, and printing medians with their spread."""

import json
import os
import re
import shlex
import statistics
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

SCHEDULER_EVENTS = ("sched_switch", "sched_waking", "sched_wakeup_new")
PERF_SCHEDULER = "perf record -q -N -a -z " + " ".join(f"-e sched:{e}" for e in SCHEDULER_EVENTS)
# The release that this tree is compared with.
RELEASE, RELEASE_COMMIT = "1.1.0", "5e621d7"

Samples = dict[str, list[float]]


@dataclass(frozen=True)
class Bench:
    root: Path
    public_traces: Path
    rounds: int

    def in_turns(self, **contenders: Callable[[], dict[str, float]]) -> Samples:
        """Runs each contender once a round. The keys of the result are "CONTENDER.FIGURE"."""
        samples: Samples = defaultdict(list)
        for _ in range(self.rounds):
            for name, contender in contenders.items():
                for figure, value in contender().items():
                    samples[f"{name}.{figure}"].append(value)
        return samples


def mix(seconds: int) -> str:
    return ("stress-ng -q --switch 2 --pipe 1 --sem 2 --futex 1 --cpu 1 --timer 1 "
            f"--timer-freq 2000 -t {seconds}")


def run(command: str) -> str:
    result = subprocess.run(shlex.split(command), capture_output=True, text=True, check=False)
    if result.returncode:
        raise RuntimeError(f"{command}: {result.stderr}")
    return result.stdout


def build_release(bench: Bench) -> Path:
    """Returns its lrec. It comes from the history, so this needs a clone."""
    tree = Path("release").resolve()
    if not tree.exists():
        run(f"git -C {bench.root} archive --prefix=release/ -o {tree}.tar {RELEASE_COMMIT}")
        run(f"tar -xf {tree}.tar")
        run(f"{tree}/scripts/install-deps build")
        run(f"make -j{os.cpu_count()} -C {tree} BUILD=build all")
    return tree / "build/lrec"


def timed(command: str, events: int = 1) -> dict[str, float]:
    """Elapsed nanoseconds for each event, and peak memory in MiB."""
    start = time.perf_counter_ns()
    subprocess.run(["/usr/bin/time", "-o", "peak", "-f", "%M", *shlex.split(command)],
                   stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    elapsed = time.perf_counter_ns() - start
    return {"ns": elapsed / events, "ms": elapsed / 1e6, "MiB": int(Path("peak").read_text()) / 1024}


def size_of(path: str) -> int:
    files = Path(path).iterdir() if Path(path).is_dir() else [Path(path)]
    return sum(file.stat().st_size for file in files)


def lrec_events(path: str, names: tuple[str, ...] = ()) -> int:
    tables = json.loads(run(f"lrec analyze info --format json {path}"))["tables"]
    return sum(row["count"] for row in tables["events"] if not names or row["name"] in names)


def lrec_lost(path: str) -> int:
    return int(json.loads(run(f"lrec analyze info --format json {path}"))["trace"]["lost_events"])


def perf_events(path: str) -> int:
    return int(re.findall(r"SAMPLE events:\s+(\d+)", run(f"perf report --stats -i {path}"))[0])


def number(value: float) -> str:
    return f"{value:.3g}" if abs(value) < 100 else f"{value:,.0f}"


def spread(values: list[float]) -> str:
    middle = number(statistics.median(values))
    if min(values) == max(values):
        return middle
    return f"{middle} ({number(min(values))} to {number(max(values))})"


def row(measure: str, ours: list[float], peer: str = "", theirs: list[float] | None = None) -> None:
    """The ratio is the peer's median over lrec's, so above 1 is in lrec's favour."""
    against = ratio = ""
    if theirs:
        against = f"{peer}: {spread(theirs)}"
        if statistics.median(ours) > 0:
            ratio = number(statistics.median(theirs) / statistics.median(ours))
    print(f"| {measure} | {spread(ours)} | {against} | {ratio} |", flush=True)
