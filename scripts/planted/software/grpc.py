"""gRPC for Python: threads that poll, and a pool that runs the methods."""

import time

from ..catalog import case
from ..client import Server
from ..http2 import Multiplexed
from ..protocols import Http
from ..stage import DEBIAN_PYTHON, DELAY_S, Stage, program
from ..truth import Culprit
from . import python


def watch(stage: Stage) -> Multiplexed:
    """Eight calls at a time share a connection, and each takes 10 ms."""
    port = stage.port()
    process = stage.start(f"{program('prices.py', DEBIAN_PYTHON)} {port}")
    server = Server(process.pid, port, Http())
    connection = stage.multiplex(server, grpc=True)
    for _ in range(8):
        stage.repeat(0.06, connection.ask, "/Prices/Sleep?0.01")
    stage.watch(server)
    return connection


@case("incident")
def grpc_slow_call(stage: Stage) -> Culprit:
    """One method waits for an HTTP service, while other calls on its connection go on."""
    upstream = python.start(stage)
    address = f"127.0.0.1:{upstream.address}"
    watch(stage).ask(f"/Prices/Fetch?http://{address}/sleep?{DELAY_S}")
    return Culprit([], pids=[upstream.pid], address=address)


@case("control")
def grpc_healthy(stage: Stage) -> None:
    """Overlapping calls, and workers that wait for more."""
    watch(stage)
    time.sleep(DELAY_S)
