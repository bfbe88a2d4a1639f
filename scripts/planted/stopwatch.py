"""Runs a command under lrec, and times it from outside."""

import os
import select
import shlex
import shutil
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import procfs
from .client import TIMEOUT_S
from .stage import PROGRAMS, NotPlanted, Stage

# A command appends the seconds that it has measured itself to this file, in its directory.
CLOCK = "clock"
# For bash: `time STEP 2>>clock` then notes the CPU time of that step.
CPU_TIME = "TIMEFORMAT='%3U %3S'"
# The program that plays Ctrl-C. No verdict may blame it.
SENDER = r"\bkill\b"


def _is_command(pid: int) -> bool:
    """A part of lrec has another name for a moment when it starts, but not other arguments."""
    try:
        program = Path(f"/proc/{pid}/cmdline").read_text(errors="replace").partition("\0")[0]
    except OSError:
        return False
    return bool(program) and not Path(program).name.startswith("lrec")


@dataclass(frozen=True)
class Run:
    seconds: float
    # On CLOCK_REALTIME, which shells can read too.
    ended: float


@dataclass(frozen=True)
class Stopwatch:
    stage: Stage

    def copy(self, *names: str | Path) -> None:
        """Puts files in the command's directory, from programs/commands/ unless absolute."""
        for name in names:
            shutil.copy(PROGRAMS / "commands" / name, self.stage.directory)

    def write(self, name: str, text: object) -> None:
        (self.stage.directory / name).write_text(f"{text}\n")

    def read(self, name: str = CLOCK) -> list[float]:
        return [float(word) for word in (self.stage.directory / name).read_text().split()]

    def run(self, command: str, interrupt_s: float = 0, **options: Any) -> Run:
        """Records it. After `interrupt_s`, lrec and the command get SIGINT, as from Ctrl-C."""
        return self._time(command, self.stage.recording, interrupt_s, options)

    def rerun(self, command: str, **options: Any) -> float:
        """The seconds that a fixed command takes. It pays for tracing too."""
        return self._time(command, self.stage.cache / "fixed", 0, options).seconds

    def _time(self, command: str, recording: Path, interrupt_s: float,
              options: dict[str, Any]) -> Run:
        lrec = self.stage.launch_recorder(recording, "--", *shlex.split(command), **options)
        deadline = time.monotonic() + TIMEOUT_S
        # The command is the first process below lrec that is no part of it.
        while not (pids := [pid for pid in procfs.tree(lrec.pid) if _is_command(pid)]):
            if lrec.poll() is not None or time.monotonic() > deadline:
                raise NotPlanted(f"{command} did not start")
            time.sleep(0.002)
        start = time.monotonic()
        with os.fdopen(os.pidfd_open(pids[0])) as process:
            if interrupt_s:
                if select.select([process], [], [], interrupt_s)[0]:
                    raise NotPlanted(f"{command} did not hang")
                self.stage.run(f"kill -INT -- -{lrec.pid}")
            if not select.select([process], [], [], TIMEOUT_S)[0]:
                raise NotPlanted(f"{command} did not end")
        run = Run(time.monotonic() - start, time.time())
        if lrec.wait(TIMEOUT_S) and not interrupt_s:
            raise NotPlanted(f"{command}: status {lrec.returncode}")
        return run
