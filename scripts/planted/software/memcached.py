"""memcached: an event loop in each of several threads."""

import dataclasses
import os
import time

from ..catalog import case
from ..client import Server
from ..protocols import Lines
from ..stage import DELAY_S, Stage, program
from ..truth import Culprit, Death, Symptom

TOUCH = "touch key:{} 60"


def start(stage: Stage, prefix: str = "") -> Server:
    port = stage.port()
    process = stage.start(f"{prefix} memcached -u root -l 127.0.0.1 -p {port} -t 2")
    return stage.wait_for(Server(process.pid, port, Lines()), "version")


@case("incident", "busy")
def memcached_starved(stage: Stage) -> Culprit:
    """A real-time process takes the CPU that it is pinned to. Pipelined."""
    pinned = f"taskset -c {max(os.sched_getaffinity(0))}"
    server = start(stage, pinned)
    stage.record(server, TOUCH, depth=4)
    hog = stage.run(f"{pinned} chrt -f 10 {program('hog.py')} 0.4")
    return Culprit(["preempted"], pids=[hog])


@case("incident")
def memcached_ptrace(stage: Stage) -> Culprit:
    """A profiler stops its threads through ptrace."""
    server = start(stage)
    stage.record(server, TOUCH)
    profiler = stage.run(f"{program('profiler.py')} {server.pid} {DELAY_S}")
    return Culprit(["stopped"], pids=[profiler])


@case("incident", "crowded")
def memcached_killed(stage: Stage) -> Death:
    """A shell kills it."""
    server = start(stage)
    stage.record(server, TOUCH)
    return stage.kill(server, lambda: stage.run(f"sh -c 'kill -KILL {server.pid}'"))


@case("incident", "crowded", Symptom(count=10))
def memcached_lost_answers(stage: Stage) -> Culprit:
    """Twelve answers are lost on their way to the client, and are retransmitted."""
    server, lost = dataclasses.replace(start(stage), source="127.0.0.9"), 12
    stage.run("nft 'add table link; add chain link in { type filter hook input priority 0; }'")
    stage.record(server, TOUCH)
    stage.run(f"nft 'add rule link in tcp sport {server.address} tcp flags psh "
              f"limit rate 1/hour burst {lost} packets drop'")
    time.sleep(DELAY_S)
    # The client may send each request again too, since the answer carried its acknowledgement.
    return Culprit(["network"], address=server.source, count=(lost - 2, 2 * lost))
