"""Perl: workers that were forked beforehand, and a connection for each request."""

import time

from ..catalog import case
from ..client import Server
from ..protocols import Lines
from ..stage import DELAY_S, Stage, program
from ..truth import Culprit


@case("incident", "busy")
def perl_semaphore(stage: Stage) -> Culprit:
    """Workers wait on a System V semaphore that a maintenance process holds."""
    port = stage.port()
    process = stage.start(f"perl {program('semaphore.pl')} {port}")
    server = stage.wait_for(Server(process.pid, port, Lines(), keep_alive=False), "0")
    stage.record(server, "0")
    holder = int(stage.connect(server).ask(str(DELAY_S)))
    time.sleep(DELAY_S)
    return Culprit(["lock"], pids=[holder])
