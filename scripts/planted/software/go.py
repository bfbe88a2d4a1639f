"""Go's net/http: goroutines that move between threads."""

import time
from pathlib import Path

from ..catalog import case
from ..client import Server
from ..protocols import Http
from ..stage import DELAY_S, Stage, program
from ..truth import SATURATED, Culprit, Symptom
from . import python, redis


def build(stage: Stage, name: str) -> Path:
    return stage.make(name, f"env GOCACHE={stage.cache}/go CGO_ENABLED=0 "
                            f"go build -o {{}} {program(name + '.go')}")


def start_gateway(stage: Stage, environment: str = "") -> Server:
    port = stage.port()
    process = stage.start(f"env {environment} {build(stage, 'gateway')} 127.0.0.1:{port}")
    return stage.wait_for(Server(process.pid, port, Http()), "/")


@case("incident", "busy+loaded")
def go_slow_redis(stage: Stage) -> Culprit:
    """Its Redis is held up by a command from another client."""
    binary = build(stage, "counter")
    store, port = redis.start(stage), stage.port()
    process = stage.start(f"{binary} 127.0.0.1:{port} 127.0.0.1:{store.address}")
    stage.record(stage.wait_for(Server(process.pid, port, Http()), "/"), "/")
    stage.connect(store).send(f"DEBUG SLEEP {DELAY_S}")
    time.sleep(DELAY_S)
    return Culprit([], pids=[store.pid])


@case("incident", "crowded", SATURATED)
def go_connection_pool(stage: Stage) -> Culprit:
    """72 clients share eight connections to an upstream, which takes 40 ms over each call."""
    upstream, server = python.start(stage), start_gateway(stage)
    address = f"127.0.0.1:{upstream.address}"
    for connection in [stage.connect(server) for _ in range(72)]:
        connection.ask("/")
        stage.repeat(0.02, connection.ask, f"/proxy?http://{address}/sleep?0.04")
    stage.watch(server)
    return Culprit(["queued"], words=["pool|connections", address], breakdown=True)


@case("incident", "quiet", Symptom(slow_s=0.012, longest_s=0.1, count=20, share=0.9))
def go_shift(stage: Stage) -> Culprit:
    """New rules are loaded, and every request goes from 3 to 15 ms."""
    server = start_gateway(stage)
    stage.traffic(server, "/page", pace=(1, 0.01))
    stage.watch(server)
    stage.connect(server).ask("/reload")
    time.sleep(DELAY_S)
    return Culprit(["busy"], kind="shift", function="matchRules", breakdown=True)


@case("incident", "crowded", Symptom(slow_s=0.02, count=72, lead_in=False))
def go_memory_limit(stage: Stage) -> Culprit:
    """A cache has grown past GOMEMLIMIT, so the collector never rests and requests must help it."""
    server = start_gateway(stage, "GOMEMLIMIT=200MiB GODEBUG=gctrace=1")
    admin = stage.connect(server)
    admin.ask("/index")
    admin.ask("/cache")
    stage.record(server, "/garbage")
    return Culprit(["gc"], breakdown=True)
