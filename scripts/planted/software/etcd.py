"""etcd: gRPC, whose writes are applied by one goroutine."""

import time
from tempfile import TemporaryDirectory

from ..catalog import case
from ..client import Server
from ..http2 import Multiplexed
from ..protocols import Http
from ..stage import DELAY_S, Stage
from ..truth import Culprit


def message(*fields: str) -> str:
    """Protocol buffers: short strings, numbered from 1."""
    return "".join(f"{number << 3 | 2:c}{len(text):c}{text}"
                   for number, text in enumerate(fields, 1))


def watch(stage: Stage) -> Multiplexed:
    """Eight writers share a connection. Its data is in memory, so that no disk adds delays."""
    port = stage.port()
    client, peer = f"http://127.0.0.1:{port}", f"http://127.0.0.1:{stage.port()}"
    data = stage.resources.enter_context(TemporaryDirectory(dir="/dev/shm"))
    process = stage.start(
        f"etcd --data-dir {data} --bcrypt-cost 13 --listen-client-urls {client} "
        f"--advertise-client-urls {client} --listen-peer-urls {peer} "
        f"--initial-advertise-peer-urls {peer} --initial-cluster default={peer}")
    server = stage.wait_for(Server(process.pid, port, Http()), "/health")
    connection = stage.multiplex(server, grpc=True)
    connection.ending = b""
    for number in range(8):
        stage.repeat(0.02, connection.ask, "/etcdserverpb.KV/Put?" + message(f"key{number}", "1"))
    stage.watch(server)
    return connection


@case("incident")
def etcd_new_user(stage: Stage) -> Culprit:
    """A new user's password is hashed where writes are applied, so they all wait."""
    watch(stage).ask("/etcdserverpb.Auth/UserAdd?" + message("ann", "secret"))
    return Culprit([], victim="EtcdServer", function="ran .*(blowfish|bcrypt)")


@case("control")
def etcd_healthy(stage: Stage) -> None:
    """Writes, and all the goroutines that wait for something to do."""
    watch(stage)
    time.sleep(DELAY_S)
