"""Node: one event loop, which writes a line to its log for each request."""

import contextlib
import subprocess
import time
from typing import IO

from ..catalog import case
from ..client import Connection, Server
from ..http2 import Multiplexed
from ..protocols import Http
from ..stage import DELAY_S, Stage, program
from ..truth import SATURATED, TAIL, Culprit, Symptom


def start(stage: Stage, tls: bool = False, log: IO[bytes] | int = subprocess.DEVNULL) -> Server:
    port = stage.port()
    process = stage.start(f"node {program('shop.js')} {port} {stage.certificate() if tls else ''}",
                          stdout=log)
    return stage.wait_for(Server(process.pid, port, Http(), tls), "/")


def start_pages(stage: Stage, protocol: str = "http") -> Server:
    """Without a log."""
    port = stage.port()
    process = stage.start(f"node {program('pages.js')} {protocol} {port}")
    server = Server(process.pid, port, Http())
    return stage.wait_for(server, "/") if protocol == "http" else server


def watch_streams(stage: Stage) -> tuple[Server, Multiplexed]:
    """Eight streams at a time share a connection, and each takes 10 ms."""
    server = start_pages(stage, "http2")
    connection = stage.multiplex(server)
    for _ in range(8):
        stage.repeat(0.03, connection.ask, "/sleep?10")
    stage.watch(server)
    return server, connection


@case("incident", "busy")
def node_log_pipe(stage: Stage) -> Culprit:
    """The logger stops reading the pipe that the server logs to."""
    logger = stage.start(f"{program('logger.py')} {DELAY_S}", stdin=subprocess.PIPE)
    server = start(stage, log=logger.stdin)
    stage.record(server, "/")
    stage.connect(server).ask("/rotate")
    time.sleep(DELAY_S)
    return Culprit(["backpressure"], pids=[logger.pid])


@case("incident", "loaded")
def node_long_turn(stage: Stage) -> Culprit:
    """A timer's callback computes for long. TLS."""
    server = start(stage, tls=True)
    stage.record(server, "/")
    stage.connect(server).ask(f"/reindex?{DELAY_S}")
    time.sleep(DELAY_S)
    return Culprit(["busy"], tids=[server.pid])


@case("control", "loaded")
def node_healthy(stage: Stage) -> None:
    """Long polls from before the recording, one of which gets its answer, and a periodic timer."""
    server = start(stage)
    for _ in range(8):
        stage.connect(server).send("/poll")
    stage.record(server, "/")
    stage.connect(server).ask("/publish")
    time.sleep(DELAY_S)


@case("incident", "crowded", SATURATED)
def node_overload(stage: Stage) -> Culprit:
    """Requests of 2 ms take 300, since 150 clients send them without a pause."""
    server, clients = start_pages(stage), 150
    stage.traffic(server, "/render?2", pace=(clients, 0.005))
    stage.watch(server)
    return Culprit(["queued"], function="renderPage", count=(clients // 2, clients * 5 // 4),
                   breakdown=True)


@case("incident", "crowded", TAIL)
def node_recurring_timer(stage: Stage) -> Culprit:
    """Every 250 ms a timer's callback computes for 20 ms."""
    server = start_pages(stage)
    stage.connect(server).ask("/sweep?20")
    stage.record(server, "/")
    time.sleep(DELAY_S)
    return Culprit(["busy", "queued"], tids=[server.pid], function="sweepSessions", period_s=0.25)


@case("incident")
def node_http2_blocked(stage: Stage) -> Culprit:
    """One stream computes, and blocks the whole HTTP/2 connection."""
    server, connection = watch_streams(stage)
    connection.ask(f"/render?{DELAY_S * 1000}")
    return Culprit(["busy"], tids=[server.pid], function="renderPage")


@case("requests", "quiet", Symptom(slow_s=1.2))
def node_http2_slow_stream(stage: Stage) -> None:
    """One stream takes 1.25 s among those of 10 ms, and its connection is never silent."""
    watch_streams(stage)[1].ask("/sleep?1250")


@case("control")
def node_http2_healthy(stage: Stage) -> None:
    """Overlapping streams, and a second connection that is silent for 400 ms at a time."""
    server, _ = watch_streams(stage)
    seldom = stage.multiplex(server)
    for _ in range(3):
        seldom.ask("/")
        time.sleep(0.4)


@case("control", "crowded")
def node_long_polls(stage: Stage) -> None:
    """72 clients poll again and again. A poll ends with news, or else after 700 ms."""
    server = start_pages(stage)
    for _ in range(72):
        poller = stage.resources.enter_context(contextlib.closing(Connection(server, [])))
        stage.repeat(0.01, poller.ask, "/poll?700")
        time.sleep(0.004)
    stage.repeat(0.1, stage.connect(server).ask, "/publish")
    stage.traffic(server, "/", pace=(4, 0.04))
    stage.watch(server)
    time.sleep(DELAY_S)
