"""PHP-FPM: a pool of processes on a unix socket, and a connection for each request."""

import tempfile
import time
from pathlib import Path

from ..catalog import case
from ..client import Server
from ..protocols import FastCgi
from ..stage import DELAY_S, PROGRAMS, Stage
from ..truth import Culprit

PAGE = PROGRAMS / "cart.php"
FPM = max(Path("/usr/sbin").glob("php-fpm*"), default=Path("php-fpm"))


def start(stage: Stage, sessions: Path | None = None) -> Server:
    config = stage.configure("php-fpm.conf", directory=stage.directory, sessions=sessions or stage.directory)
    process = stage.start(f"{FPM} --nodaemonize --allow-to-run-as-root -n -y {config}")
    server = Server(process.pid, f"{stage.directory}/php.sock", FastCgi(), keep_alive=False)
    return stage.wait_for(server, f"{PAGE}?session=first")


@case("incident")
def php_session_lock(stage: Stage) -> Culprit:
    """A worker goes on after its answer, and keeps the flock on the session's file."""
    server = start(stage)
    stage.record(server, f"{PAGE}?session=user{{}}")
    holder = int(stage.connect(server).ask(f"{PAGE}?session=user0&mail={DELAY_S}"))
    time.sleep(DELAY_S)
    return Culprit(["lock"], pids=[holder])


@case("control")
def php_healthy(stage: Stage) -> None:
    """Workers that wait their turn in accept, and take session locks that nobody holds."""
    # On a disk, truncating a session's file now and then takes 60 ms, which is not healthy.
    sessions = Path(stage.resources.enter_context(tempfile.TemporaryDirectory(dir="/dev/shm")))
    stage.record(start(stage, sessions), f"{PAGE}?session=user{{}}")
    time.sleep(DELAY_S)


@case("incident", "loaded")
def php_child(stage: Stage) -> Culprit:
    """A page runs a command, and waits for its output."""
    server = start(stage)
    page = PROGRAMS / "command.php"
    stage.record(server, str(page))
    child = int(stage.connect(server).ask(f"{page}?seconds={DELAY_S}"))
    return Culprit([], pids=[child])
