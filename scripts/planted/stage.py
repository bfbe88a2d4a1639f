"""What a case works with: a directory, processes, connections and the recorder. All end with it."""

import contextlib
import itertools
import os
import pickle
import random
import shlex
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from string import Template
from typing import Any, TypeVar

from . import procfs
from .client import TIMEOUT_S, Connection, Server, Timing
from .http2 import Multiplexed
from .protocols import BadAnswer
from .truth import Death

T = TypeVar("T")
PROGRAMS = Path(__file__).resolve().parent / "programs"
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
# The length of a planted delay, where the case can choose.
DELAY_S = 0.6
WARM_UP_S, LEAD_IN_S = 0.5, 0.8
# Connections, and the mean pause of each between requests: 100, 900 and 600 requests a second.
TRAFFIC = {"quiet": (4, 0.04), "loaded": (4, 0.04), "busy": (36, 0.04), "crowded": (72, 0.12)}
LOAD = ("stress-ng -q -t 30 --cpu 2 --cpu-load 30 --cpu-load-slice 5 --switch 1 "
        "--switch-freq 1000 --timer 1 --timer-freq 500")

# Before a command, for the namespaces that a container has. The case has the others already.
CONTAINED = "unshare --pid --mount --uts --fork --mount-proc --kill-child"

# The one that has Debian's modules.
DEBIAN_PYTHON = "/usr/bin/python3"


class NotPlanted(Exception):
    pass


def program(name: str | Path, python: str = sys.executable) -> str:
    """The quoted path of a file, in programs/ unless absolute. For Python, with the interpreter."""
    path = PROGRAMS / name
    return shlex.join([python, "-B"] * (path.suffix == ".py") + [str(path)])


class Stage:
    def __init__(self, recorder: list[str], directory: Path, cache: Path, recording: Path,
                 setting: str) -> None:
        self.recorder_command, self.directory, self.recording = recorder, directory, recording
        self.setting = setting
        self.saturates = False
        # For what is slow to make and can serve later cases, such as compiled programs.
        self.cache = cache
        self.log = directory / "log"
        self.timings: list[Timing] = []
        self.errors: list[Exception] = []
        # What a case needs until its servers have ended.
        self.resources = contextlib.ExitStack()
        self.server_pids: set[int] = set()
        self.server_tids: set[int] = set()
        self.recorded_ns = self.planted_ns = self.stopped_ns = 0
        self.multiplexed = ""
        self._targets: list[int] = []
        self._ports = itertools.count(8000)
        self._processes: list[subprocess.Popen[bytes]] = []
        self._connections: list[Connection] = []
        self._threads: list[threading.Thread] = []
        self._done = threading.Event()
        self._recorder: subprocess.Popen[bytes] | None = None

    def port(self) -> int:
        """Every port is free, since the case has its own network namespace."""
        return next(self._ports)

    def start(self, command: str, **options: Any) -> subprocess.Popen[bytes]:
        # A process group hides it from Ctrl-C. A new session would also give it an autogroup.
        with self.log.open("ab") as log:
            defaults = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            process = subprocess.Popen(shlex.split(command), cwd=self.directory, process_group=0,
                                       **defaults | options)
        self._processes.append(process)
        return process

    def run(self, command: str, **options: Any) -> int:
        """Waits for it to succeed, and returns the pid that it had."""
        process = self.start(command, **options)
        if process.wait(60):
            raise NotPlanted(f"{command}: status {process.returncode}")
        return process.pid

    def make(self, name: str, command: str) -> Path:
        """Runs the command, with {} for the result, unless an earlier case did."""
        path = self.cache / name
        if not path.exists():
            self.run(command.replace("{}", str(path)))
        return path

    def certificate(self) -> Path:
        """One file with a key and its certificate."""
        return self.make("localhost.pem", "openssl req -x509 -newkey rsa:2048 -nodes "
                                          "-subj /CN=localhost -keyout {} -out {}")

    def configure(self, name: str | Path, **values: object) -> Path:
        """Fills in a template, from programs/ unless its path is absolute."""
        path = self.directory / Path(name).name
        path.write_text(Template((PROGRAMS / name).read_text()).substitute(values))
        return path

    def connect(self, server: Server) -> Connection:
        self._connections.append(Connection(server, self.timings))
        return self._connections[-1]

    def multiplex(self, server: Server, grpc: bool = False) -> Multiplexed:
        """One HTTP/2 connection, as soon as the server listens."""
        self.multiplexed = f":{server.address}"
        connection = self._retry(lambda: Multiplexed(int(server.address), self.timings, grpc))
        self.background(connection.receive)
        return connection

    def wait_for(self, server: Server, request: str) -> Server:
        def ask() -> None:
            with contextlib.closing(Connection(server, [])) as connection:
                connection.ask(request)
        self._retry(ask)
        return server

    def _retry(self, attempt: Callable[[], T]) -> T:
        deadline = time.monotonic() + TIMEOUT_S
        while True:
            try:
                return attempt()
            except (OSError, BadAnswer) as error:
                if time.monotonic() > deadline or any(p.poll() for p in self._processes):
                    raise NotPlanted(f"the server does not answer: {error}") from error
                time.sleep(0.05)

    def background(self, work: Callable[..., object], *arguments: object) -> None:
        def guarded() -> None:
            try:
                work(*arguments)
            except Exception as error:
                if not self._done.is_set():
                    self.errors.append(error)
        self._threads.append(threading.Thread(target=guarded, daemon=True))
        self._threads[-1].start()

    def repeat(self, pause_s: float, work: Callable[..., object], *arguments: object) -> None:
        """In the background, until the case ends. Random pauses keep threads out of step."""
        def loop() -> None:
            while not self._done.wait(random.uniform(0.5, 1.5) * pause_s):
                work(*arguments)
        self.background(loop)

    def traffic(self, server: Server, request: str, depth: int = 1,
                pace: tuple[int, float] | None = None) -> None:
        """Each connection repeats the request, with its own number in place of {}.

        The pace is the number of connections and their mean pause, if not the setting's.
        """
        count, pause_s = pace or TRAFFIC[self.setting.partition("+")[0]]
        connections = [(self.connect(server), request.replace("{}", str(number)))
                       for number in range(count)]
        for connection, own in connections:
            connection.ask(own)
        for connection, own in connections:
            self.repeat(pause_s, connection.ask, own, depth)

    def record(self, server: Server, request: str, depth: int = 1) -> None:
        """Starts ordinary traffic, then the recorder, and returns when it is time to plant."""
        self.traffic(server, request, depth)
        if self.saturates:
            self._rush(server, request.replace("{}", "0"), depth)
        self.watch(server)

    def _rush(self, *arguments: object) -> None:
        process = self.start(f"{sys.executable} -B -m planted.rush", stdin=subprocess.PIPE,
                             env=os.environ | {"PYTHONPATH": str(PROGRAMS.parent.parent)})
        assert process.stdin
        with process.stdin:
            pickle.dump(arguments, process.stdin)

    def watch(self, *servers: Server) -> None:
        """The same, for a case that has started its own traffic."""
        if "loaded" in self.setting:
            self.start(LOAD)
        time.sleep(WARM_UP_S)
        self.start_recorder(*servers)
        time.sleep(LEAD_IN_S)
        self.planted_ns = time.monotonic_ns()

    def kill(self, server: Server, blow: Callable[[], object]) -> Death:
        """Ends the traffic, deals the blow, and learns from the kernel how the server died."""
        self._done.set()
        blow()
        status = next(p for p in self._processes if p.pid == server.pid).wait(TIMEOUT_S)
        if status >= 0:
            raise NotPlanted(f"the server exited with status {status}")
        return Death(signal.Signals(-status).name)

    def launch_recorder(self, recording: Path, *target: str,
                        **options: Any) -> subprocess.Popen[bytes]:
        self._recorder = self.start(
            shlex.join([*self.recorder_command, "-o", str(recording), *target]), **options)
        return self._recorder

    def start_recorder(self, *servers: Server) -> None:
        self._targets = [server.pid for server in servers]
        self._note_server()
        recorder = self.launch_recorder(self.recording, "-p", ",".join(map(str, self._targets)))
        events, deadline = self.recording / "events.0", time.monotonic() + TIMEOUT_S
        while not (events.exists() and events.stat().st_size):
            if recorder.poll() is not None or time.monotonic() > deadline:
                raise NotPlanted("lrec record did not start")
            time.sleep(0.01)
        self.recorded_ns = time.monotonic_ns()

    def stop_recorder(self) -> None:
        self.stopped_ns = time.monotonic_ns()
        self._recorder.send_signal(signal.SIGINT)
        if self._recorder.wait(TIMEOUT_S):
            raise NotPlanted("lrec record failed")
        self._note_server()

    def _note_server(self) -> None:
        for pid in itertools.chain(*map(procfs.tree, self._targets)):
            self.server_pids.add(pid)
            self.server_tids.update(procfs.threads(pid))

    def close(self) -> None:
        # A second Ctrl-C must not cut this short. It is raised again at the end.
        pending: list[int] = []
        handlers = {number: signal.signal(number, lambda number, _: pending.append(number))
                    for number in STOP_SIGNALS}
        self._done.set()
        for process in reversed(self._processes):
            self._end(process)
        for thread in self._threads:
            thread.join(TIMEOUT_S)
        for connection in self._connections:
            connection.close()
        self.resources.close()
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if pending:
            signal.raise_signal(pending[0])

    def _end(self, process: subprocess.Popen[bytes]) -> None:
        # lrec has trace instances to remove.
        if process is self._recorder:
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(TIMEOUT_S)
        if process.poll() is None:
            # Stopped, it cannot replace its workers. Some of those have left its process group.
            process.send_signal(signal.SIGSTOP)
            for pid in reversed(procfs.tree(process.pid)):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            process.wait()
