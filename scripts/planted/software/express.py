"""Express, started with no flag."""

import time

from ..catalog import case
from ..client import Server
from ..protocols import Http
from ..stage import CONTAINED, DELAY_S, Stage, program
from ..truth import Culprit


def start(stage: Stage, prefix: str = "") -> Server:
    port = stage.port()
    process = stage.start(f"env NODE_PATH=/usr/share/nodejs {prefix} "
                          f"node {program('express_shop.js')} {port}")
    return stage.wait_for(Server(process.pid, port, Http()), "/")


@case("incident", "busy")
def express_report(stage: Stage) -> Culprit:
    """A route computes in the event loop."""
    server = start(stage)
    stage.record(server, "/")
    stage.connect(server).ask(f"/report/{DELAY_S}")
    return Culprit(["busy"], tids=[server.pid], function=r"ran addUpSales \(express_shop.js")


@case("incident")
def express_worker_contained(stage: Stage) -> Culprit:
    """In namespaces of its own, a route waits for a worker thread that computes."""
    server = start(stage, CONTAINED)
    stage.record(server, "/")
    stage.connect(server).ask(f"/reprice/{DELAY_S}")
    time.sleep(DELAY_S)
    return Culprit(["lock", "waiting_on_task"], victim="lookUpPrice", function="ran addUpSales")
