"""A server in C with a thread for each connection, and the locks of pthreads."""

import time

from .. import procfs
from ..catalog import case
from ..client import Server
from ..protocols import Lines
from ..stage import DELAY_S, Stage, program
from ..truth import HUNG, TAIL, Culprit, Symptom


def start(stage: Stage) -> Server:
    binary = stage.make("ledger", f"cc -O2 -g -pthread -D_GNU_SOURCE {program('ledger.c')} -o {{}}")
    port = stage.port()
    process = stage.start(f"{binary} {port} {DELAY_S}")
    return stage.wait_for(Server(process.pid, port, Lines()), "tid")


def behind_housekeeping(stage: Stage, request: str, job: str) -> Culprit:
    server = start(stage)
    stage.record(server, request)
    stage.connect(server).ask(job)
    time.sleep(DELAY_S)
    return Culprit(["lock"], tids=procfs.threads(server.pid, "housekeeping"))


@case("incident", "busy")
def c_rwlock(stage: Stage) -> Culprit:
    """Readers wait for a thread that computes under the write lock."""
    return behind_housekeeping(stage, "lookup", "rebuild")


@case("incident", "loaded")
def c_timed_lock(stage: Stage) -> Culprit:
    """pthread_mutex_timedlock times out again and again, behind a holder that sleeps."""
    return behind_housekeeping(stage, "append", "archive")


@case("incident")
def c_deadlock(stage: Stage) -> Culprit:
    """Two requests take two mutexes in opposite orders, and are never answered."""
    server = start(stage)
    one, other = stage.connect(server), stage.connect(server)
    tids = [int(one.ask("tid")), int(other.ask("tid"))]
    stage.record(server, "lookup")
    stage.background(one.ask, "debit")
    stage.background(other.ask, "credit")
    time.sleep(DELAY_S / 3)
    return Culprit(["deadlock"], tids=tids)


@case("incident", "crowded", Symptom(count=72, share=0.6, lead_in=False))
def c_lock_always(stage: Stage) -> Culprit:
    """Since before the recording, nearly every request waits for a mutex that is seldom free."""
    server = start(stage)
    stage.traffic(server, "post", pace=(72, 0.04))
    stage.connect(server).ask("ship")
    stage.watch(server)
    time.sleep(DELAY_S)
    return Culprit(["lock"], tids=procfs.threads(server.pid, "housekeeping"),
                   function="post_entry|ship_journal", breakdown=True)


@case("incident", "quiet", HUNG)
def c_lock_never_freed(stage: Stage) -> Culprit:
    """A thread took a mutex before the recording, and keeps it. Old and new requests wait."""
    server = start(stage)
    latecomer = stage.connect(server)
    latecomer.ask("post")
    stage.traffic(server, "post")
    stage.connect(server).ask("seal")
    stage.watch(server)
    stage.background(latecomer.ask, "post")
    time.sleep(DELAY_S)
    return Culprit(["lock"], tids=procfs.threads(server.pid, "housekeeping"),
                   function="post_entry|seal_journal")


@case("incident", "busy", TAIL)
def c_recurring_lock(stage: Stage) -> Culprit:
    """Every 250 ms a thread holds the write lock for 20 ms. The median is 0.2 ms."""
    server = start(stage)
    stage.connect(server).ask("expire")
    stage.record(server, "lookup")
    time.sleep(DELAY_S)
    return Culprit(["lock"], tids=procfs.threads(server.pid, "housekeeping"),
                   function="expire_entries", period_s=0.25)
