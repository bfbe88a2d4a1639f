"""What recording costs real servers: a steady load, with a tracer on between two windows without."""

import ctypes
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
def started(command: str, user: str | None = None, messages: str = os.devnull) -> Iterator["subprocess.Popen[bytes]"]:
    with open(messages, "wb") as stderr, subprocess.Popen(shlex.split(command), user=user, cwd="/" if user else None,
                                                          stdout=subprocess.DEVNULL, stderr=stderr) as process:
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
def redis(pin: str, options: str = "") -> Iterator[int]:
    with started(f"{pin} redis-server --bind 127.0.0.1 --save '' {options}") as server:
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
def tracing(command: str, settle_s: float = SETTLE_S, messages: str = os.devnull) -> Iterator[int]:
    """Returns the tracer's process id, once it has settled."""
    for path in ("lrec.data", "lrec.data.old"):
        shutil.rmtree(path, ignore_errors=True)
    with started(command, messages=messages) as tracer:
        while "lrec" in command and tracer.poll() is None and not Path("lrec.data/events.0").exists():
            time.sleep(0.02)
        time.sleep(settle_s if "lrec" in command else 2 * settle_s)
        yield tracer.pid


def throughput_lost(command: str) -> dict[str, float]:
    before = window()
    with tracing(command):
        during = window()
    time.sleep(0.1)
    return {"lost": 100 - 200 * during.rate() / (before.rate() + window().rate())}


def own_cost(command: str, seconds: int = 2) -> dict[str, float]:
    """Whole seconds hold a whole number of flushes."""
    with tracing(command) as pid:
        processes = family_of(pid)
        cpu_before, size_before = sum(map(cpu_ns, processes)), size_of("lrec.data")
        time.sleep(seconds)
        cpu, size = sum(map(cpu_ns, processes)) - cpu_before, size_of("lrec.data") - size_before
        resident = sum(int(line.split()[1]) for process in processes
                       for line in Path(f"/proc/{process}/status").read_text().splitlines() if line.startswith("VmHWM"))
    return {"share": cpu / seconds / 1e7, "rate": size / seconds / 1e6, "MiB": resident / 1024}


def quartiles(got: Samples, name: str) -> list[float]:
    return statistics.quantiles(got[name])


def tracers(bench: Bench, pid: int) -> dict[str, str]:
    return {
        "sched": f"lrec record -P sched -p {pid}",
        "default": f"lrec record -p {pid}",
        "release": f"{build_release(bench)} record -p {pid}",
    }


def compare(bench: Bench, name: str, commands: dict[str, str]) -> Samples:
    got = replace(bench, rounds=ROUNDS_PER_ROUND * bench.rounds).in_turns(
        **{label: partial(throughput_lost, command) for label, command in commands.items()})
    default = quartiles(got, "default.lost")
    row(f"% of throughput lost with the default, {name}", default, RELEASE, quartiles(got, "release.lost"))
    if "perf" in commands:
        row("the same", default, "`perf --call-graph dwarf`", quartiles(got, "perf.lost"))
    row("the same with `-P sched`", quartiles(got, "sched.lost"))
    return got


def on_one_redis(bench: Bench) -> None:
    with redis("taskset -c 0") as pid, started("taskset -c 0 redis-benchmark -q -c 1 -t set -n 2000000000"):
        commands = tracers(bench, pid) | {
            "perf": f"perf record -q -N -e context-switches -c 1 --call-graph dwarf -o /dev/null -p {pid}",
            "code": f"lrec record -P sched,code -p {pid}",
        }
        got = compare(bench, "redis `-c 1`", commands)
        row("the same with `-P sched,code`", quartiles(got, "code.lost"), "`-P sched`", quartiles(got, "sched.lost"))


def on_busy_redis(bench: Bench) -> None:
    with redis("taskset -c 0") as pid, started("taskset -c 1 redis-benchmark -q -c 50 -t set -n 2000000000"):
        compare(bench, "redis `-c 50`", tracers(bench, pid))


def on_postgres(bench: Bench) -> None:
    select = f"{PGBENCH} -n -S -M prepared -T {LONGEST_LOAD_S}"
    with postgres("taskset -c 0") as pid:
        with started(f"taskset -c 0 {select} -c 4"):
            time.sleep(1)
            compare(bench, "pgbench `-S -c 4`", tracers(bench, pid))
        with started(f"taskset -c 0 {select} -c 64"):
            time.sleep(2)
            got = bench.in_turns(code=partial(own_cost, f"lrec record -P sched,code -p {pid}"),
                                 sched=partial(own_cost, f"lrec record -P sched -p {pid}"),
                                 light=partial(own_cost, f"lrec record -P light -p {pid}"))
        row("MB a second with `-P sched,code`, pgbench `-c 64`", got["code.rate"], "`-P sched`", got["sched.rate"])
        row("the same with `light`", got["light.rate"])
        row("MiB of all lrec's processes then", got["light.MiB"])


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
