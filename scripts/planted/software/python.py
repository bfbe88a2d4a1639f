"""Python's own servers: a thread for each connection, and asyncio."""

import time

from ..catalog import case
from ..client import Server
from ..protocols import Http, Lines, WebSocket
from ..stage import DEBIAN_PYTHON, DELAY_S, Stage, program
from ..truth import HUNG, Culprit, Symptom, about
from . import redis

THREADED = program("threaded.py")


def start(stage: Stage) -> Server:
    port = stage.port()
    process = stage.start(f"{THREADED} 127.0.0.1 {port}")
    return stage.wait_for(Server(process.pid, port, Http()), "/")


def start_loop(stage: Stage) -> Server:
    path = f"{stage.directory}/loop.sock"
    process = stage.start(f"{program('event_loop.py')} {path}")
    return stage.wait_for(Server(process.pid, path, Lines()), "0")


@case("incident", "loaded")
def python_gil(stage: Stage) -> Culprit:
    """A background thread holds the GIL through one long call."""
    server = start(stage)
    admin = stage.connect(server)
    tid = int(admin.ask("/calibrate"))
    stage.record(server, "/")
    admin.ask("/report?0.4")
    time.sleep(DELAY_S)
    return Culprit(["lock"], tids=[tid], function="holder ran report", words=["GIL"])


@case("incident")
def sqlite_busy(stage: Stage) -> Culprit:
    """SQLite's busy handler sleeps and retries behind another process's transaction."""
    server = start(stage)
    stage.record(server, "/insert")
    holder = stage.run(f"{program('sqlite_job.py')} {DELAY_S}")
    return Culprit(["lock"], pids=[holder])


@case("incident", "busy")
def asyncio_blocked(stage: Stage) -> Culprit:
    """A coroutine calls time.sleep(), which stops the whole loop. Unix socket."""
    server = start_loop(stage)
    stage.record(server, "0")
    stage.connect(server).ask(str(DELAY_S))
    return Culprit([], tids=[server.pid], victim="^serve$")


@case("incident", "quiet", HUNG)
def asyncio_paused(stage: Stage) -> Culprit:
    """The loop has been in pause() since before the recording, and no request is read."""
    server = start_loop(stage)
    stage.traffic(server, "0")
    stage.connect(server).send("pause")
    stage.watch(server)
    return Culprit([], kind="hang", function="pause", summary=["before|already"])


@case("incident", "quiet", Symptom(slow_s=0.08))
def python_many_calls(stage: Stage) -> Culprit:
    """One request asks a Redis, which is no target, for 8,000 items in a row."""
    server, store, calls = start(stage), redis.start(stage), 8000
    stage.record(server, "/")
    stage.connect(server).ask(f"/items?{store.address},{calls}")
    return Culprit(["remote", "waiting_on_task"], pids=[store.pid],
                   address=f"127.0.0.1:{store.address}", count=about(calls))


@case("incident", "quiet", Symptom(slow_s=0.03, longest_s=0.2, count=72, share=0.8, lead_in=False))
def python_nagle(stage: Stage) -> Culprit:
    """Head and body are written apart, so Nagle's algorithm and a delayed ACK add 40 ms."""
    server = start(stage)
    stage.traffic(server, "/apart", pace=(16, 0.005))
    stage.watch(server)
    time.sleep(1)
    return Culprit(["network"], words=["TCP_NODELAY"])


@case("control", "crowded")
def websocket_healthy(stage: Stage) -> None:
    """72 silent websockets answer a ping every 400 ms, and four others chat."""
    port = stage.port()
    process = stage.start(f"{program('chat.py', DEBIAN_PYTHON)} {port}")
    server = stage.wait_for(Server(process.pid, port, WebSocket()), "hello")
    for listener in [stage.connect(server) for _ in range(72)]:
        listener.ask("hello")
        stage.background(listener.listen)
        time.sleep(0.004)
    stage.traffic(server, "hello", pace=(4, 0.04))
    stage.watch(server)
    time.sleep(DELAY_S)
