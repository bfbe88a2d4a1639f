"""Enough of HTTP/2, without TLS, for many threads to time their requests over one connection."""

import itertools
import socket
import struct
import threading
import time
from dataclasses import dataclass

from .client import TIMEOUT_S, Timing
from .protocols import BadAnswer, read

PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
DATA, HEADERS, RESET, SETTINGS, PING, GO_AWAY, WINDOW_UPDATE = 0, 1, 3, 4, 6, 7, 8
END_STREAM = ACK = 1
END_HEADERS = 4


def _frame(kind: int, flags: int, stream: int, body: bytes = b"") -> bytes:
    return struct.pack("!IBI", len(body) << 8 | kind, flags, stream) + body


def _literals(headers: dict[str, str]) -> bytes:
    return b"".join(b"\0%c%s%c%s" % (len(name), name.encode(), len(value), value.encode())
                    for name, value in headers.items())


@dataclass
class _Stream:
    timing: Timing
    ended: threading.Event
    body: bytes = b""


class Multiplexed:
    """Needs a thread that runs `receive`. With `grpc`, a request is METHOD?MESSAGE."""

    def __init__(self, port: int, timings: list[Timing], grpc: bool = False) -> None:
        self.timings, self.grpc = timings, grpc
        # A good answer has a body that ends so. Its headers need no decoding then.
        self.ending = b"ok"
        self.socket = socket.create_connection(("127.0.0.1", port), TIMEOUT_S)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.streams: dict[int, _Stream] = {}
        self.numbers = itertools.count(1, 2)
        self.sending = threading.Lock()
        self.socket.sendall(PREFACE + _frame(SETTINGS, 0, 0)
                            + _frame(WINDOW_UPDATE, 0, 0, struct.pack("!I", 1 << 30)))

    def _encode(self, request: str, number: int) -> bytes:
        headers = {":method": "GET", ":scheme": "http", ":authority": "localhost", ":path": request}
        if not self.grpc:
            return _frame(HEADERS, END_HEADERS | END_STREAM, number, _literals(headers))
        method, _, message = request.partition("?")
        headers |= {":method": "POST", ":path": method, "te": "trailers",
                    "content-type": "application/grpc"}
        return (_frame(HEADERS, END_HEADERS, number, _literals(headers))
                + _frame(DATA, END_STREAM, number,
                         struct.pack("!xI", len(message)) + message.encode()))

    def ask(self, request: str) -> bytes:
        stream = _Stream(Timing(time.monotonic_ns()), threading.Event())
        self.timings.append(stream.timing)
        with self.sending:
            number = next(self.numbers)
            self.streams[number] = stream
            self.socket.sendall(self._encode(request, number))
        if not (stream.ended.wait(TIMEOUT_S) and stream.body and stream.body.endswith(self.ending)):
            raise BadAnswer(stream.body)
        return stream.body

    def receive(self) -> None:
        try:
            with self.socket, self.socket.makefile("rb") as frames:
                while True:
                    head, flags, number = struct.unpack("!IBI", read(frames, 9))
                    self._take(head & 0xff, flags, number, read(frames, head >> 8))
        finally:
            for stream in list(self.streams.values()):
                stream.ended.set()

    def _take(self, kind: int, flags: int, number: int, body: bytes) -> None:
        if kind == GO_AWAY or (kind == RESET and number in self.streams):
            raise BadAnswer(body)
        if kind in (SETTINGS, PING) and not flags & ACK:
            with self.sending:
                self.socket.sendall(_frame(kind, ACK, 0, body if kind == PING else b""))
        if kind == DATA:
            self.streams[number].body += body
        if kind in (DATA, HEADERS) and flags & END_STREAM:
            stream = self.streams.pop(number)
            stream.timing.end_ns = time.monotonic_ns()
            stream.ended.set()
