"""What the light profile costs a server once it has settled, and how well it knows that."""

import re
import resource
import socket
import statistics
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .measure import RELEASE, Bench, build_release, row
from .servers import (LONGEST_LOAD_S, PGBENCH, ROUNDS_PER_ROUND, Window, own_cost, own_network,
                      postgres, redis, started, tracing, window)

SET = "redis-benchmark -q -t set -n 2000000000"
REDIS_PORT, PING = 6379, b"PING\r\n"
SELECT = f"taskset -c 0 {PGBENCH} -n -S -M prepared -c 4 -T {LONGEST_LOAD_S}"
# The longer one has room for a sample of usual work. lrec estimates its cost in each half second.
UNTRACED_S, SETTLE_S, LIGHT_S = 0.3, 0.5, 3
# Samples of usual work come at least this often, so it has its true share of them.
TAIL_S = 10


@dataclass(frozen=True)
class Turn:
    before: Window
    during: Window
    after: Window
    estimate: float

    def lost(self) -> float:
        return 100 - 200 * self.during.rate() / (self.before.rate() + self.after.rate())


def take_turns(bench: Bench, *commands: str, untraced_s: float = UNTRACED_S,
               light_s: float = LIGHT_S) -> list[list[Turn]]:
    """Each untraced window serves the traced ones on both sides of it."""
    turns: list[list[Turn]] = [[] for _ in commands]
    after = window(untraced_s)
    for _ in range(ROUNDS_PER_ROUND * bench.rounds):
        for command, its_turns in zip(commands, turns):
            before = after
            with tracing(command, SETTLE_S, "messages"):
                during = window(light_s if "lrec" in command else UNTRACED_S)
            time.sleep(0.1)
            after = window(untraced_s)
            estimates = re.findall(r"took about ([\d.]+)%", Path("messages").read_text())[1:-1]
            estimate = statistics.fmean(map(float, estimates or [0]))
            its_turns.append(Turn(before, during, after, estimate))
    return turns


def light(targets: object, options: str = "") -> str:
    return f"lrec record -P light --thread-stats=500ms -p {targets} {options}"


def lost(turns: list[Turn]) -> list[float]:
    return statistics.quantiles(turn.lost() for turn in turns)


def throughput(bench: Bench, name: str, command: str, peer_target: int = 0) -> None:
    peers = [f"offcputime -p {peer_target}"] if peer_target else []
    ours, *theirs = take_turns(bench, command, *peers)
    row(f"% of throughput lost to `light`, {name}", lost(ours), "`offcputime`", *map(lost, theirs))
    row("lrec's estimate of that", statistics.quantiles(turn.estimate for turn in ours))


@contextmanager
def saturated_redis(client_cpu: int = 0, clients: int = 1) -> Iterator[int]:
    with own_network(), redis("taskset -c 0", "--maxclients 11000") as pid:
        with started(f"taskset -c {client_cpu} {SET} -c {clients}"):
            time.sleep(0.3)
            yield pid


def on_one_redis(bench: Bench) -> None:
    with saturated_redis() as pid:
        throughput(bench, "redis `-c 1`", light(pid), pid)


def on_a_small_budget(bench: Bench) -> None:
    with saturated_redis() as pid:
        throughput(bench, "redis `-c 1`, `--overhead 1%`", light(pid, "--overhead 1%"))


def on_busy_redis(bench: Bench) -> None:
    with saturated_redis(1, 50) as pid:
        throughput(bench, "redis `-c 50`", light(pid), pid)


def on_postgres(bench: Bench) -> None:
    with own_network(), postgres("taskset -c 0") as pid, started(SELECT):
        time.sleep(0.5)
        throughput(bench, "pgbench `-S -c 4`", light(pid))


@contextmanager
def crowd(port: int, greeting: bytes) -> Iterator[int]:
    """10,000 idle connections to PORT, and a process with 2,000 threads, whose pid it gives."""
    resource.setrlimit(resource.RLIMIT_NOFILE, resource.getrlimit(resource.RLIMIT_NOFILE)[1:] * 2)
    with ExitStack() as idle:
        threads = idle.enter_context(started("record_idle_threads 2000"))
        for _ in range(10_000):
            connection = idle.enter_context(socket.create_connection(("127.0.0.1", port)))
            connection.sendall(greeting)
            connection.recv(4096)
        yield threads.pid


def in_a_crowd(bench: Bench) -> None:
    with saturated_redis() as pid, crowd(REDIS_PORT, PING) as threads:
        throughput(bench, "redis `-c 1` with 10,000 idle connections and 2,000 threads",
                   light(f"{pid},{threads}"))


def on_a_bystander(bench: Bench) -> None:
    with saturated_redis(), started("redis-server --bind 127.0.0.1 --port 6380") as target:
        time.sleep(0.3)
        with started("redis-cli -p 6380 -r -1 -i 0.01 ping"):
            throughput(bench, "a redis `-c 1` that is no target", light(target.pid))


def on_the_tail(bench: Bench) -> None:
    with own_network(), postgres("taskset -c 0") as pid:
        with started(SELECT):
            time.sleep(0.5)
            saturated = window(1).rate()
        with started(f"{SELECT} -R {saturated / 2} -l --log-prefix=paced") as load:
            time.sleep(0.3)
            turns, = take_turns(bench, light(pid), untraced_s=TAIL_S / 2, light_s=TAIL_S)
            time.sleep(0.1)
    lines = map(str.split, Path(f"paced.{load.pid}").read_text().splitlines())
    log = [(int(word[4]) + int(word[5]) / 1e6, int(word[2])) for word in lines if len(word) == 7]

    def p99(*spans: Window) -> float:
        lengths = (us for span in spans for end, us in log if span.start <= end < span.end)
        return statistics.quantiles(lengths, n=100)[-1]

    row("% added to p99 by `light`, pgbench at half its throughput",
        statistics.quantiles(100 * p99(turn.during) / p99(turn.before, turn.after) - 100
                             for turn in turns))


def on_a_quiet_machine(bench: Bench) -> None:
    release = build_release(bench)
    with own_network(), redis("") as pid:
        got = bench.in_turns(light=partial(own_cost, f"lrec record -P light -p {pid}", 3),
                             release=partial(own_cost, f"{release} record -P light -p {pid}", 3))
    row("`light` on a quiet machine, % of a CPU", got["light.share"], RELEASE, got["release.share"])
