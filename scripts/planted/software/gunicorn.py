"""gunicorn: one synchronous worker, and a connection for each request."""

import os
import shlex
import time

from .. import procfs
from ..catalog import case
from ..client import Server
from ..protocols import Http
from ..stage import CONTAINED, DELAY_S, PROGRAMS, NotPlanted, Stage, program
from ..truth import ASLEEP, SATURATED, Culprit, Symptom


def start(stage: Stage, prefix: str = "", options: str = "", module: str = "wsgi") -> Server:
    port = stage.port()
    process = stage.start(f"env PYTHONDONTWRITEBYTECODE=1 {prefix} gunicorn -b 127.0.0.1:{port} "
                          f"{options} --pythonpath {shlex.quote(str(PROGRAMS))} "
                          f"{module}:application")
    return stage.wait_for(Server(process.pid, port, Http(), keep_alive=False), "/")


@case("incident")
def gunicorn_slow_reader(stage: Stage) -> Culprit:
    """A download fills the socket of a peer that does not read, and holds up the worker."""
    server = start(stage)
    stage.record(server, "/")
    reader = stage.run(f"{program('slow_reader.py')} {server.address} {DELAY_S}")
    return Culprit(["backpressure"], pids=[reader])


@case("incident")
def gunicorn_niced(stage: Stage) -> Culprit:
    """At nice 19, it shares its CPU with a batch job."""
    pinned = f"taskset -c {max(os.sched_getaffinity(0))}"
    server = start(stage, f"{pinned} nice -n 19")
    stage.record(server, "/")
    hog = stage.start(f"{pinned} {program('hog.py')} {DELAY_S}")
    stage.connect(server).ask("/compute?0.03")
    return Culprit(["preempted"], pids=[hog.pid])


@case("incident", "crowded", SATURATED)
def gunicorn_accept_queue(stage: Stage) -> Culprit:
    """Two workers sleep 8 ms in each request, while 72 clients wait to be accepted."""
    server = start(stage, options="--workers 2")
    stage.traffic(server, "/sleep?0.008", pace=(72, 0.02))
    stage.watch(server)
    return Culprit(["queued"], words=["accept|listen|backlog", ASLEEP], breakdown=True)


@case("incident", "quiet", Symptom(slow_s=0.9, count=3))
def gunicorn_listen_overflow(stage: Stage) -> Culprit:
    """A burst overflows a short listen queue, and those that are dropped try again after 1 s."""
    server = start(stage, options="--backlog 8")
    stage.record(server, "/")
    for _ in range(16):
        stage.background(stage.connect(server).ask, "/sleep?0.005")
    time.sleep(DELAY_S + 0.2)
    if not (dropped := procfs.tcp_counter("ListenOverflows")):
        raise NotPlanted("the queue did not overflow")
    return Culprit(["network"], words=[f":{server.address}", "listen|backlog|overflow"],
                   count=(dropped - dropped // 4, dropped + dropped // 4), timed=False)


def hold_prices(stage: Stage, prefix: str) -> Culprit:
    server = start(stage, prefix, "--threads 8", "flask_shop")
    stage.record(server, "/")
    stage.connect(server).ask(f"/report/{DELAY_S}")
    time.sleep(DELAY_S)
    return Culprit(["lock"], victim="look_up_price", function="holder ran [^;]*add_up_sales")


@case("incident")
def flask_lock(stage: Stage) -> Culprit:
    """Flask in threads: a report computes under the lock that every request takes."""
    return hold_prices(stage, "")


@case("incident")
def flask_lock_contained(stage: Stage) -> Culprit:
    """The same, in namespaces of its own."""
    return hold_prices(stage, CONTAINED)
