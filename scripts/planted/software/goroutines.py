"""Stripped Go servers, whose requests wait inside Go's own scheduler."""

import time

from ..catalog import case
from ..client import Connection, Server
from ..http2 import Multiplexed
from ..protocols import Http
from ..stage import CONTAINED, DELAY_S, Stage, program
from ..truth import HUNG, Culprit, Symptom
from . import python


def start(stage: Stage, prefix: str = "") -> Server:
    binary = stage.make("catalog", f"env GOCACHE={stage.cache}/go CGO_ENABLED=0 GO111MODULE=off "
                                   "GOPATH=/usr/share/gocode go build -ldflags='-s -w' -o {} "
                                   + program("catalog.go"))
    port = stage.port()
    process = stage.start(f"{prefix} {binary} 127.0.0.1:{port}")
    return stage.wait_for(Server(process.pid, port, Http()), "/")


def watch_streams(stage: Stage, server: Server) -> Multiplexed:
    connection = stage.multiplex(server)
    for _ in range(8):
        stage.repeat(0.04, connection.ask, "/retry?0.01")
    stage.watch(server)
    return connection


def rebuild(stage: Stage, server: Server) -> Culprit:
    stage.record(server, "/price")
    stage.connect(server).ask(f"/rebuild?{DELAY_S}")
    time.sleep(DELAY_S)
    return Culprit(["lock"], victim="lookUpPrice", function="ran main.rebuildIndex",
                   breakdown=True)


@case("incident", "busy+loaded")
def go_mutex(stage: Stage) -> Culprit:
    """An index is rebuilt under the mutex that every request takes."""
    return rebuild(stage, start(stage))


@case("incident", "busy")
def go_mutex_contained(stage: Stage) -> Culprit:
    """The same, in namespaces of its own."""
    return rebuild(stage, start(stage, CONTAINED))


@case("incident", "busy")
def go_mutex_over_call(stage: Stage) -> Culprit:
    """The mutex's holder waits for an upstream."""
    upstream, server = python.start(stage), start(stage)
    stage.record(server, "/price")
    stage.connect(server).ask(f"/refresh?http://127.0.0.1:{upstream.address}/sleep?{DELAY_S}")
    time.sleep(DELAY_S)
    return Culprit([], victim="lookUpPrice", function="fetchRates")


@case("incident", "quiet", HUNG)
def go_deadlock(stage: Stage) -> Culprit:
    """Since before the recording, the mutex's holder has waited for one that it holds too."""
    server = start(stage)
    stage.traffic(server, "/price")
    stage.connect(server).ask("/restock")
    stage.watch(server)
    return Culprit(["lock"], kind="hang", victim="lookUpPrice", function="restock")


@case("incident", "crowded", Symptom(longest_s=5, count=72, share=0.3, lead_in=False))
def go_sql_pool(stage: Stage) -> Culprit:
    """72 clients share two connections of database/sql, and keep one for 10 ms. It is not fair."""
    server = start(stage)
    stage.traffic(server, "/order?0.01", pace=(72, 0.02))
    stage.watch(server)
    return Culprit(["queued"], victim="placeOrder", breakdown=True)


@case("incident")
def go_slow_stream(stage: Stage) -> Culprit:
    """One handler backs off, while the other streams of its HTTP/2 connection go on."""
    watch_streams(stage, start(stage)).ask(f"/retry?{DELAY_S}")
    return Culprit(["busy"], kind="handler", victim="backOff")


@case("control", "crowded")
def go_long_polls(stage: Stage) -> None:
    """Handlers wait for news, on connections of their own and on streams of HTTP/2."""
    server = start(stage)
    streams = Multiplexed(int(server.address), [])
    stage.background(streams.receive)
    for _ in range(8):
        stage.repeat(0.05, streams.ask, "/news?0.4")
        stage.repeat(0.05, Connection(server, []).ask, "/news?0.4")
    stage.record(server, "/price")
    time.sleep(DELAY_S)
