"""Connections that time their requests."""

import contextlib
import socket
import ssl
import time
from dataclasses import dataclass
from typing import BinaryIO

from .protocols import Lines

TIMEOUT_S = 20
_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
# The certificate is self-signed, and made for one case.
_TLS.check_hostname, _TLS.verify_mode = False, ssl.CERT_NONE


@dataclass(frozen=True)
class Server:
    pid: int
    # A port on loopback, or the path of a unix socket.
    address: int | str
    protocol: Lines
    tls: bool = False
    # Otherwise each request has a connection of its own.
    keep_alive: bool = True
    # Where the client connects from.
    source: str = ""


@dataclass
class Timing:
    start_ns: int
    end_ns: int | None = None


class Connection:
    """Connects at its first request, and adds the time of each request to `timings`."""

    def __init__(self, server: Server, timings: list[Timing]) -> None:
        self.server, self.timings = server, timings
        self.stream: BinaryIO | None = None

    def _open(self) -> BinaryIO:
        address = self.server.address
        tcp = isinstance(address, int)
        with socket.socket(socket.AF_INET if tcp else socket.AF_UNIX) as plain:
            plain.settimeout(TIMEOUT_S)
            if self.server.source:
                plain.bind((self.server.source, 0))
            plain.connect(("127.0.0.1", address) if tcp else address)
            if tcp:
                plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            # The socket stays open for as long as its stream does.
            with _TLS.wrap_socket(plain) if self.server.tls else plain as connected:
                stream = connected.makefile("rwb")
        self.server.protocol.greet(stream)
        return stream

    def send(self, request: str, depth: int = 1) -> None:
        """By itself it is not timed, which suits a long poll."""
        self.stream = self.stream or self._open()
        self.stream.write(self.server.protocol.encode(request) * depth)
        self.stream.flush()

    def ask(self, request: str, depth: int = 1) -> bytes:
        """A depth above 1 pipelines that many copies."""
        timing = Timing(time.monotonic_ns())
        self.timings.append(timing)
        self.send(request, depth)
        answers = [self.server.protocol.answer(self.stream) for _ in range(depth)]
        timing.end_ns = time.monotonic_ns()
        if not self.server.keep_alive:
            self.close()
        return answers[-1]

    def listen(self) -> None:
        """Takes whatever the server sends, as a subscriber does, until the server ends."""
        while self.stream:
            self.server.protocol.answer(self.stream)

    def close(self) -> None:
        if self.stream:
            with contextlib.suppress(OSError):
                self.stream.close()
        self.stream = None
