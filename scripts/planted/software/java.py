"""The JDK's HTTP server: one thread selects, and a pool reads and answers."""

import dataclasses
import time

from .. import procfs
from ..catalog import case
from ..client import Server
from ..protocols import Http
from ..stage import CONTAINED, DELAY_S, Stage, program
from ..truth import ASLEEP, HEALTHY, SATURATED, Culprit, Symptom


def start(stage: Stage, live_objects: int = 0, options: str = "", prefix: str = "") -> Server:
    classes, port = stage.make("classes", f"javac -d {{}} {program('Shop.java')}"), stage.port()
    process = stage.start(f"{prefix} java -XX:+UseG1GC -XX:-UsePerfData -Xms1g -Xmx1g -Xlog:gc "
                          f"{options} -Dsun.net.httpserver.nodelay=true -cp {classes} "
                          f"Shop {port} {live_objects}")
    return stage.wait_for(Server(process.pid, port, Http()), "/")


@case("incident", "busy", Symptom(slow_s=0.1))
def java_full_gc(stage: Stage) -> Culprit:
    """A housekeeping thread calls System.gc() on a large heap."""
    server = start(stage, live_objects=4_000_000)
    stage.record(server, "/")
    stage.connect(server).ask("/collect")
    time.sleep(DELAY_S)
    return Culprit(["gc"], tids=procfs.threads(server.pid, "GC Thread|G1 |VM Thread"),
                   words=["G1CollectFull"])


@case("incident", "busy", Symptom(slow_s=0.1))
def java_class_histogram(stage: Stage) -> Culprit:
    """A monitor counts the objects of a large heap, which takes a safepoint and collects nothing."""
    server = start(stage, live_objects=12_000_000)
    stage.record(server, "/")
    stage.connect(server).ask("/histogram")
    time.sleep(DELAY_S)
    return Culprit(["safepoint"], tids=procfs.threads(server.pid, "GC Thread|VM Thread"),
                   words=["GC_HeapInspection"])


@case("incident", "loaded")
def java_monitor(stage: Stage) -> Culprit:
    """A thread reloads a cache inside the synchronized block that requests need."""
    server = start(stage)
    stage.record(server, "/")
    stage.connect(server).ask(f"/reload?{DELAY_S}")
    time.sleep(DELAY_S)
    return Culprit(["lock"], tids=procfs.threads(server.pid, "housekeeping"),
                   victim="Shop.handle", function="holder ran Shop.reload")


@case("incident")
def java_monitor_contained(stage: Stage) -> Culprit:
    """The same, in namespaces of its own."""
    server = start(stage, prefix=CONTAINED)
    stage.record(server, "/")
    stage.connect(server).ask(f"/reload?{DELAY_S}")
    time.sleep(DELAY_S)
    return Culprit(["lock"], victim="Shop.handle", function="holder ran Shop.reload")


@case("control", "busy")
def java_healthy(stage: Stage) -> None:
    """Several young collections a second, and the compiler's threads."""
    stage.record(start(stage, options="-Xmn16m"), "/garbage")
    time.sleep(DELAY_S)


@case("incident", "crowded", SATURATED)
def java_thread_pool(stage: Stage) -> Culprit:
    """Its eight threads sleep 40 ms in each request, while 72 clients wait for one."""
    server = start(stage)
    for connection in [stage.connect(server) for _ in range(72)]:
        connection.ask("/")
        stage.repeat(0.02, connection.ask, "/sleep?0.04")
    stage.watch(server)
    return Culprit(["queued"], words=["worker|pool", ASLEEP], breakdown=True)


@case("control", "quiet", dataclasses.replace(HEALTHY, requests=0))
def java_idle(stage: Stage) -> None:
    """No requests. Periodic collections wake the Service Thread and the other daemons."""
    stage.watch(start(stage, options="-XX:G1PeriodicGCInterval=500"))
    time.sleep(DELAY_S)
