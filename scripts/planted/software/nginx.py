"""nginx: a master and two event loops, in front of an upstream that is no target."""

import os
import time

from ..catalog import case
from ..client import Server
from ..protocols import Http
from ..stage import DELAY_S, Stage
from ..truth import Culprit
from . import gunicorn, python


def start(stage: Stage, upstream: str, tls: bool = False, http2: bool = False) -> Server:
    port = stage.port()
    config = stage.configure("nginx.conf", upstream=upstream,
                             listen=f"127.0.0.1:{port}" + " ssl" * tls + " http2" * http2,
                             certificate=stage.certificate())
    process = stage.start(f"nginx -p {stage.directory} -e stderr -c {config}")
    server = Server(process.pid, port, Http(), tls)
    return server if http2 else stage.wait_for(server, "/")


@case("incident", "busy")
def nginx_upstream(stage: Stage) -> Culprit:
    """One request sleeps in an upstream on loopback."""
    upstream = python.start(stage)
    server = start(stage, f"127.0.0.1:{upstream.address}")
    stage.record(server, "/")
    stage.connect(server).ask(f"/sleep?{DELAY_S}")
    return Culprit([], pids=[upstream.pid])


@case("incident")
def nginx_remote(stage: Stage) -> Culprit:
    """The upstream is across a link that drops data for a while, so TCP retransmits."""
    near, far, port = "192.0.2.1", "192.0.2.2", stage.port()
    upstream = stage.start(f"unshare --net {python.THREADED} 0.0.0.0 {port}")
    while os.readlink(f"/proc/{upstream.pid}/ns/net") == os.readlink("/proc/self/ns/net"):
        time.sleep(0.01)
    there = f"nsenter --net --target {upstream.pid}"
    stage.run(f"ip link add name near type veth peer name far netns {upstream.pid}")
    for prefix, link, address in (("", "near", near), (there, "far", far)):
        stage.run(f"{prefix} ip address add {address}/24 dev {link}")
        stage.run(f"{prefix} ip link set {link} up")
    stage.run(f"{there} nft 'add table link'")
    stage.run(f"{there} nft 'add chain link in {{ type filter hook input priority 0; }}'")
    server = start(stage, f"{far}:{port}")
    stage.record(server, "/")
    # Data only, since a lost SYN costs a whole second. No upstream thread wakes for a lost packet.
    stage.run(f"{there} nft 'add rule link in tcp flags psh drop'")
    time.sleep(DELAY_S / 2)
    stage.run(f"{there} nft 'flush chain link in'")
    time.sleep(DELAY_S / 2)
    return Culprit(["network"], address=f"{far}:{port}")


@case("control", "busy")
def nginx_healthy(stage: Stage) -> None:
    """TLS, a prompt upstream, and keep-alive connections that are idle or are used again."""
    server = start(stage, f"127.0.0.1:{python.start(stage).address}", tls=True)
    browsers = [stage.connect(server) for _ in range(8)]
    for browser in browsers:
        browser.ask("/")
    stage.record(server, "/")
    for browser in (browsers[0], stage.connect(server), browsers[0]):
        browser.ask("/")
        time.sleep(DELAY_S / 2)


@case("incident")
def nginx_http2_upstream(stage: Stage) -> Culprit:
    """One stream of an HTTP/2 connection waits for its upstream, while the others go on."""
    upstream = python.start(stage)
    address = f"127.0.0.1:{upstream.address}"
    server = start(stage, address, http2=True)
    connection = stage.multiplex(server)
    for _ in range(8):
        stage.repeat(0.04, connection.ask, "/sleep?0.01")
    stage.watch(server)
    connection.ask(f"/sleep?{DELAY_S}")
    return Culprit([], pids=[upstream.pid], address=address)


@case("control", "crowded")
def nginx_gunicorn_healthy(stage: Stage) -> None:
    """gunicorn's four workers have little to do behind nginx. Both are targets."""
    application = gunicorn.start(stage, options="--workers 4")
    server = start(stage, f"127.0.0.1:{application.address}")
    stage.traffic(server, "/sleep?0.003", pace=(72, 0.5))
    stage.watch(server, application)
    time.sleep(DELAY_S)
