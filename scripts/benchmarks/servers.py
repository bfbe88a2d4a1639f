"""What recording costs real servers: a steady load, with a tracer on between two windows without."""

import ctypes
import json
import os
import shlex
import shutil
import signal
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from .measure import RELEASE, Bench, Samples, build_release, row, run, size_of
from .recorder import cpu_ns

CLONE_NEWNET = 0x40000000
POSTGRES = max(Path("/usr/lib/postgresql").glob("*/bin"), default=Path("/usr/bin"))
PGBENCH = f"env PGHOST=127.0.0.1 PGUSER=postgres PGDATABASE=postgres {POSTGRES}/pgbench"
WINDOW_S, SETTLE_S, LONGEST_LOAD_S = 0.4, 1.2, 1200
ROUNDS_PER_ROUND = 3


@contextmanager
def started(command: str, user: str | None = None) -> Iterator["subprocess.Popen[bytes]"]:
    with subprocess.Popen(shlex.split(command), user=user, cwd="/" if user else None,
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
            if process.poll() is not None:
                raise RuntimeError(f"ended early: {command}")
        finally:
            process.send_signal(signal.SIGINT)


@contextmanager
def own_network() -> Iterator[None]:
    """Nobody else reaches the servers there, and all its packets are theirs."""
    libc = ctypes.CDLL(None, use_errno=True)
    with open("/proc/thread-self/ns/net", "rb") as former:
        if libc.unshare(CLONE_NEWNET):
            raise OSError(ctypes.get_errno(), "no network namespace")
        try:
            run("ip link set lo up")
            yield
        finally:
            libc.setns(former.fileno(), CLONE_NEWNET)


def wait_until_it_works(command: str) -> None:
    for _ in range(100):
        if not subprocess.run(shlex.split(command), capture_output=True, check=False).returncode:
            return
        time.sleep(0.1)
    raise RuntimeError(f"never worked: {command}")


@contextmanager
def redis(pin: str) -> Iterator[int]:
    with started(f"{pin} redis-server --bind 127.0.0.1 --save ''") as server:
        wait_until_it_works("redis-cli ping")
        yield server.pid


@contextmanager
def postgres(pin: str) -> Iterator[int]:
    with tempfile.TemporaryDirectory() as data:
        shutil.chown(data, "postgres")
        subprocess.run([POSTGRES / "initdb", "--no-sync", "--no-locale", "-A", "trust", data], user="postgres",
                       cwd="/", stdout=subprocess.DEVNULL, check=True)
        with started(f"{pin} {POSTGRES}/postgres -D {data} -k '' -c autovacuum=off", "postgres") as server:
            wait_until_it_works(f"{PGBENCH} -i -q")
            yield server.pid


def requests() -> float:
    """Each is two TCP segments."""
    names, values = (line.split() for line in Path("/proc/thread-self/net/snmp").read_text().splitlines()
                     if line.startswith("Tcp:"))
    return int(values[names.index("InSegs")]) / 2


def family_of(pid: int) -> list[int]:
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [pid, *map(int, children)]


@dataclass(frozen=True)
class Window:
    start: float  # by the wall clock, as in pgbench's log
    end: float
    requests: float

    def rate(self) -> float:
        return self.requests / (self.end - self.start)


def window(seconds: float = WINDOW_S) -> Window:
    start, before = time.time(), requests()
    time.sleep(seconds)
    return Window(start, time.time(), requests() - before)


@contextmanager
def tracing(command: str) -> Iterator[int]:
    """Returns the tracer's process id, once it has settled."""
    for path in ("lrec.data", "lrec.data.old"):
        shutil.rmtree(path, ignore_errors=True)
    with started(command) as tracer:
        while "lrec" in command and tracer.poll() is None and not Path("lrec.data/events.0").exists():
            time.sleep(0.02)
        time.sleep(SETTLE_S if "lrec" in command else 2 * SETTLE_S)
        yield tracer.pid


def three_windows(command: str, seconds: float = WINDOW_S) -> tuple[Window, Window, Window]:
    before = window(seconds)
    with tracing(command):
        during = window(seconds)
    time.sleep(0.1)
    return before, during, window(seconds)


def throughput_lost(command: str) -> dict[str, float]:
    """The light profile samples all detail every two seconds."""
    before, during, after = three_windows(command, 2 if "light" in command else WINDOW_S)
    return {"lost": 100 - 200 * during.rate() / (before.rate() + after.rate())}


def own_cost(command: str, seconds: int = 2) -> dict[str, float]:
    """Whole seconds hold a whole number of flushes."""
    with tracing(command) as pid:
        processes = family_of(pid)
        cpu_before, size_before = sum(map(cpu_ns, processes)), size_of("lrec.data")
        during = window(seconds)
        cpu, size = sum(map(cpu_ns, processes)) - cpu_before, size_of("lrec.data") - size_before
        resident = sum(int(line.split()[1]) for process in processes
                       for line in Path(f"/proc/{process}/status").read_text().splitlines() if line.startswith("VmHWM"))
    return {"cpu": cpu / max(during.requests, 1), "bytes": size / max(during.requests, 1), "share": cpu / seconds / 1e7,
            "rate": size / seconds / 1e6, "MiB": resident / 1024}


def quartiles(got: Samples, name: str) -> list[float]:
    return statistics.quantiles(got[name])


def tracers(bench: Bench, pid: int) -> dict[str, str]:
    return {
        "light": f"lrec record -P light -p {pid}",
        "sched": f"lrec record -P sched -p {pid}",
        "default": f"lrec record -p {pid}",
        "release": f"{build_release(bench)} record -p {pid}",
    }


def compare(bench: Bench, name: str, commands: dict[str, str]) -> Samples:
    got = replace(bench, rounds=ROUNDS_PER_ROUND * bench.rounds).in_turns(
        **{label: partial(throughput_lost, command) for label, command in commands.items()})
    light = quartiles(got, "light.lost")
    row(f"% of throughput lost with `light`, {name}", light, "`-P sched`", quartiles(got, "sched.lost"))
    for label, peer in (("offcputime", "`offcputime`"), ("perf", "`perf --call-graph dwarf`")):
        if label in commands:
            row("the same", light, peer, quartiles(got, f"{label}.lost"))
    row("the same with the default", quartiles(got, "default.lost"), RELEASE, quartiles(got, "release.lost"))
    return got


def on_one_redis(bench: Bench) -> None:
    with redis("taskset -c 0") as pid, started("taskset -c 0 redis-benchmark -q -c 1 -t set -n 2000000000"):
        commands = tracers(bench, pid) | {
            "offcputime": f"offcputime -p {pid}",
            "perf": f"perf record -q -N -e context-switches -c 1 --call-graph dwarf -o /dev/null -p {pid}",
            "code": f"lrec record -P sched,code -p {pid}",
        }
        got = compare(bench, "redis `-c 1`", commands)
        row("the same with `-P sched,code`", quartiles(got, "code.lost"), "`-P sched`", quartiles(got, "sched.lost"))
        got = bench.in_turns(**{label: partial(own_cost, commands[label]) for label in ("light", "release")})
        row("`light`'s own CPU, ns for each request", got["light.cpu"], f"{RELEASE}'s default", got["release.cpu"])
        row("its bytes for each request", got["light.bytes"], f"{RELEASE}'s default", got["release.bytes"])


def on_busy_redis(bench: Bench) -> None:
    with redis("taskset -c 0") as pid, started("taskset -c 1 redis-benchmark -q -c 50 -t set -n 2000000000"):
        compare(bench, "redis `-c 50`", tracers(bench, pid))


def busy_share() -> float:
    """Of CPU 0, over a second."""
    def idle_s() -> float:
        return int(Path("/proc/stat").read_text().splitlines()[1].split()[4]) / os.sysconf("SC_CLK_TCK")

    before = idle_s()
    time.sleep(1)
    return 100 - 100 * (idle_s() - before)


def added_tail(bench: Bench, pid: int, rate: float) -> None:
    rounds = ROUNDS_PER_ROUND * bench.rounds
    paced = f"-R {rate} -T {LONGEST_LOAD_S} -l --log-prefix=paced"
    with started(f"taskset -c 0 {PGBENCH} -n -S -M prepared -c 4 {paced}") as load:
        windows = [[three_windows(tracers(bench, pid)[label], 1) for label in ("light", "sched")] for _ in range(rounds)]
        busy = [busy_share() for _ in range(3)]
    lines = map(str.split, Path(f"paced.{load.pid}").read_text().splitlines())
    log = [(int(words[4]) + int(words[5]) / 1e6, int(words[2])) for words in lines if len(words) == 7]

    def p99(span: Window) -> float:
        return statistics.quantiles((us for end, us in log if span.start <= end < span.end), n=100)[-1]

    light, sched = (statistics.quantiles(200 * p99(during) / (p99(before) + p99(after)) - 100
                                         for before, during, after in turns) for turns in zip(*windows))
    row("% added to p99 by `light`, pgbench at half its throughput", light, "`-P sched`", sched)
    row("% of its CPU that it then uses untraced", busy)


def on_postgres(bench: Bench) -> None:
    select = f"{PGBENCH} -n -S -M prepared -T {LONGEST_LOAD_S}"
    with postgres("taskset -c 0") as pid:
        with started(f"taskset -c 0 {select} -c 4"):
            time.sleep(1)
            compare(bench, "pgbench `-S -c 4`", tracers(bench, pid))
            saturated = window(2).rate()
        added_tail(bench, pid, saturated / 2)
        with started(f"taskset -c 0 {select} -c 64"):
            time.sleep(2)
            got = bench.in_turns(code=partial(own_cost, f"lrec record -P sched,code -p {pid}"),
                                 sched=partial(own_cost, f"lrec record -P sched -p {pid}"),
                                 light=partial(own_cost, f"lrec record -P light -p {pid}"))
        row("MB a second with `-P sched,code`, pgbench `-c 64`", got["code.rate"], "`-P sched`", got["sched.rate"])
        row("the same with `light`", got["light.rate"])
        row("MiB of all lrec's processes then", got["light.MiB"])


def worst_stall_by_lrec(pid: int) -> dict[str, float]:
    """The longest wait of the server for a CPU that lrec had."""
    run(f"taskset -c 0 lrec record -P light -d 1s -p {pid}")
    segments = json.loads(run("lrec analyze explain --min 200us --limit 0 --format json"))["tables"]["segments"]
    return {"ms": max((row["duration_ns"] for row in segments if "lrec itself" in row["detail"]), default=0) / 1e6}


def at_the_edges(bench: Bench) -> None:
    with redis("taskset -c 0") as pid:
        got = bench.in_turns(**{label: partial(own_cost, tracers(bench, pid)[label], 8)
                                for label in ("light", "release")})
        row("`light` on a quiet machine, % of a CPU", got["light.share"], f"{RELEASE}'s default", got["release.share"])
        with started("taskset -c 0 redis-benchmark -q -c 1 -t set -n 2000000000"):
            got = bench.in_turns(light=partial(worst_stall_by_lrec, pid))
        row("the longest stall that lrec causes in its first second, on the server's CPU, ms", got["light.ms"])


def whole_stacks(pid: int) -> dict[str, float]:
    run(f"lrec record -P sched,code -d 2s -p {pid}")
    files = " ".join(map(str, Path("lrec.data").glob("events.*")))
    kinds = Counter(line.partition("\t")[0] for line in run(f"code_payloads {files}").splitlines())
    return {"share": 100 * kinds["outermost"] / (kinds["sample"] + kinds["wait"] + kinds["waker"])}


def unwinding(bench: Bench) -> None:
    def measure(name: str, pid: int) -> None:
        row(f"% of stacks that reach their outermost frame, {name}",
            bench.in_turns(code=partial(whole_stacks, pid))["code.share"])

    with redis("") as pid, started("redis-benchmark -q -l -t set,incr,lpush,lrange_100,zadd -n 20000"):
        measure("redis", pid)
    with postgres("") as pid, started(f"{PGBENCH} -n -c 4 -T {LONGEST_LOAD_S}"):
        measure("PostgreSQL", pid)
    with started("/usr/bin/python3 -m timeit -r 1000 -s 'import ast, inspect, json, re' "
                 "'json.dumps(re.findall(r\"\\w+\", ast.dump(ast.parse(inspect.getsource(json)))))'") as python:
        measure("python3", python.pid)


def in_own_network(section: Callable[[Bench], None]) -> Callable[[Bench], None]:
    def isolated(bench: Bench) -> None:
        build_release(bench)
        with own_network():
            section(bench)
    return isolated
