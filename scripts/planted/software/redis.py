"""Redis: one event loop."""

import time

from ..catalog import case
from ..client import Server
from ..protocols import Resp
from ..stage import DELAY_S, Stage
from ..truth import HUNG, Culprit, Death, Symptom


def start(stage: Stage, options: str = "", unix: bool = False) -> Server:
    port, path = stage.port(), f"{stage.directory}/redis.sock"
    process = stage.start(f"redis-server --bind 127.0.0.1 --port {port} --unixsocket {path} "
                          f"--save '' --enable-debug-command yes {options}")
    return stage.wait_for(Server(process.pid, path if unix else port, Resp()), "PING")


@case("incident", "busy")
def redis_keys(stage: Stage) -> Culprit:
    """KEYS over 2 million keys, while the others pipeline."""
    server = start(stage)
    admin = stage.connect(server)
    admin.ask("DEBUG POPULATE 2000000")
    stage.record(server, "GET key:{}", depth=8)
    admin.ask("KEYS session:*")
    return Culprit(["busy"], tids=[server.pid], function="keysCommand")


@case("incident", "loaded")
def redis_stopped(stage: Stage) -> Culprit:
    """A shell sends SIGSTOP, and later SIGCONT. Unix socket."""
    server = start(stage, unix=True)
    stage.record(server, "INCR hits:{}")
    sender = stage.run(f"sh -c 'kill -STOP {server.pid}; sleep {DELAY_S}; kill -CONT {server.pid}'")
    return Culprit(["stopped"], pids=[sender])


@case("incident", "quiet", Symptom(slow_s=0.03))
def redis_slow_disk(stage: Stage) -> Culprit:
    """Each write is synced, and a bulk writer fills the disk's queue."""
    server = start(stage, "--appendonly yes --appendfsync always")
    stage.record(server, "INCR hits:{}")
    writer = stage.run("dd if=/dev/zero of=backup bs=300M count=1 oflag=direct")
    return Culprit(["block_io"], pids=[writer], function="flushAppendOnlyFile")


@case("control", "loaded")
def redis_healthy(stage: Stage) -> None:
    """Workers blocked in BLPOP since before and during the recording, and keys that expire."""
    server = start(stage)
    for request in ("BLPOP jobs 0", "BLPOP jobs 0", "SUBSCRIBE news"):
        stage.connect(server).send(request)
    worker = stage.connect(server)
    worker.ask("PING")
    stage.record(server, "SET session:{} x PX 30", depth=4)
    worker.send("BLPOP jobs 0")
    time.sleep(DELAY_S)


@case("incident", "crowded", Symptom(slow_s=0.08, count=144, share=0.6))
def redis_overload(stage: Stage) -> Culprit:
    """144 clients turn to a command that takes about 2 ms, and send it without a pause."""
    server = start(stage)
    stage.connect(server).ask("DEBUG POPULATE 60000")
    crowd = [stage.connect(server) for _ in range(144)]
    for connection in crowd:
        connection.ask("PING")
    stage.traffic(server, "GET key:{}", pace=(4, 0.04))
    stage.watch(server)
    for connection in crowd:
        stage.repeat(0.01, connection.ask, "KEYS session:*")
    time.sleep(DELAY_S)
    return Culprit(["queued"], function="keysCommand", breakdown=True)


@case("incident", "quiet", HUNG)
def redis_endless_script(stage: Stage) -> Culprit:
    """A script has been looping since before the recording, and no request is read."""
    server = start(stage)
    stage.traffic(server, "GET key:{}")
    stage.connect(server).send("EVAL 'while true do end' 0")
    stage.watch(server)
    return Culprit(["busy"], tids=[server.pid], kind="hang", function="evalGenericCommand|lua",
                   summary=["before|already"])


@case("incident", "busy")
def redis_crash(stage: Stage) -> Death:
    """A command makes it fault."""
    server = start(stage, "--crash-log-enabled no")
    stage.record(server, "GET key:{}")
    return stage.kill(server, lambda: stage.connect(server).send("DEBUG SEGFAULT"))
