"""Puma: Ruby threads in a pool, behind a reactor."""

import dataclasses
import time

from ..catalog import case
from ..client import Server
from ..protocols import Http
from ..stage import DELAY_S, Stage, program
from ..truth import SATURATED, Culprit


def start(stage: Stage, application: str) -> Server:
    port = stage.port()
    process = stage.start(f"puma -q -e production -t 8:8 -b tcp://127.0.0.1:{port} "
                          f"{program(application)}")
    return stage.wait_for(Server(process.pid, port, Http()), "/")


@case("incident", "loaded")
def puma_pool(stage: Stage) -> Culprit:
    """A background job takes the only connection of a pool, and requests wait for it."""
    server = start(stage, "pool.ru")
    stage.record(server, "/")
    tid = int(stage.connect(server).ask(f"/job?{DELAY_S}"))
    time.sleep(DELAY_S)
    return Culprit(["lock", "queued"], tids=[tid])


@case("incident", "crowded", SATURATED)
def puma_thread_pool(stage: Stage) -> Culprit:
    """Its eight threads sleep 40 ms in each request, while 72 clients wait for one."""
    server = start(stage, "nap.ru")
    stage.traffic(dataclasses.replace(server, keep_alive=False), "/?0.04", pace=(72, 0.02))
    stage.watch(server)
    return Culprit(["queued"], words=["worker|pool"])


@case("incident")
def puma_dns(stage: Stage) -> Culprit:
    """A request waits for a slow answer from the local DNS resolver, over UDP."""
    resolver = stage.start(f"{program('resolver.py')} {DELAY_S}")
    server = start(stage, "lookup.ru")
    stage.record(server, "/")
    stage.connect(server).ask("/uncached")
    return Culprit([], pids=[resolver.pid], address="127.0.0.1:53")
