"""Just enough of each wire protocol to send a request and to find the end of its answer."""

import struct
from typing import BinaryIO


class BadAnswer(Exception):
    pass


def read(stream: BinaryIO, size: int) -> bytes:
    data = stream.read(size)
    if len(data) < size:
        raise ConnectionError("the server closed the connection")
    return data


def _line(stream: BinaryIO) -> bytes:
    return (stream.readline() or read(stream, 1)).rstrip(b"\r\n")


class Lines:
    """A line for a line. The other protocols override what differs."""

    def greet(self, stream: BinaryIO) -> None:
        pass

    def encode(self, request: str) -> bytes:
        return f"{request}\r\n".encode()

    def answer(self, stream: BinaryIO) -> bytes:
        line = _line(stream)
        if b"ERROR" in line:
            raise BadAnswer(line)
        return line


class Http(Lines):
    def encode(self, request: str) -> bytes:
        return f"GET {request} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()

    def answer(self, stream: BinaryIO) -> bytes:
        status, length = _line(stream), 0
        while header := _line(stream).lower():
            if header.startswith(b"content-length:"):
                length = int(header.split(b":")[1])
        if status.split()[1] != b"200":
            raise BadAnswer(status)
        return read(stream, length)


class Resp(Lines):
    def answer(self, stream: BinaryIO) -> bytes:
        line = _line(stream)
        kind, rest = line[:1], line[1:]
        if kind == b"-":
            raise BadAnswer(rest)
        if kind == b"*":
            return b" ".join(self.answer(stream) for _ in range(int(rest)))
        if kind == b"$" and int(rest) >= 0:
            return read(stream, int(rest) + 2)[:-2]
        return rest


class Postgres(Lines):
    """Simple queries. The answer is the first column of the last row."""

    def greet(self, stream: BinaryIO) -> None:
        options = b"user\0postgres\0\0"
        stream.write(struct.pack("!IHH", len(options) + 8, 3, 0) + options)
        stream.flush()
        self.answer(stream)

    def encode(self, request: str) -> bytes:
        return struct.pack("!cI", b"Q", len(request) + 5) + request.encode() + b"\0"

    def answer(self, stream: BinaryIO) -> bytes:
        value = b""
        while True:
            kind, length = struct.unpack("!cI", read(stream, 5))
            body = read(stream, length - 4)
            if kind == b"E":
                raise BadAnswer(body)
            if kind == b"D":
                value = body[6:6 + int.from_bytes(body[2:6], "big", signed=True)]
            if kind == b"Z":
                return value


class Mysql(Lines):
    """Text queries without a password. The answer is the short first column of the last row."""
    PROTOCOL_41, SECURE_CONNECTION, UTF8 = 0x200, 0x8000, 33
    OK, EOF, ERROR = b"\x00", b"\xfe", b"\xff"

    def _frame(self, sequence: int, body: bytes) -> bytes:
        return struct.pack("<I", sequence << 24 | len(body)) + body

    def _packet(self, stream: BinaryIO) -> bytes:
        body = read(stream, int.from_bytes(read(stream, 4)[:3], "little"))
        if body.startswith(self.ERROR):
            raise BadAnswer(body[3:])
        return body

    def greet(self, stream: BinaryIO) -> None:
        self._packet(stream)
        capabilities = self.PROTOCOL_41 | self.SECURE_CONNECTION
        login = struct.pack("<IIB23x", capabilities, 1 << 24, self.UTF8)
        stream.write(self._frame(1, login + b"root\0\0"))
        stream.flush()
        self._packet(stream)

    def encode(self, request: str) -> bytes:
        return self._frame(0, b"\x03" + request.encode())

    def answer(self, stream: BinaryIO) -> bytes:
        value = b""
        if not self._packet(stream).startswith(self.OK):
            while not self._packet(stream).startswith(self.EOF):
                pass
            while not (row := self._packet(stream)).startswith(self.EOF):
                value = row[1:1 + row[0]]
        return value


class FastCgi(Lines):
    """A request is SCRIPT?QUERY, and the server closes the connection after it."""
    BEGIN, END, PARAMS, STDIN, STDOUT = 1, 3, 4, 5, 6

    def encode(self, request: str) -> bytes:
        script, _, query = request.partition("?")
        pairs = {"REQUEST_METHOD": "GET", "SCRIPT_FILENAME": script, "QUERY_STRING": query}
        params = b"".join(struct.pack("!II", 1 << 31 | len(name), 1 << 31 | len(value))
                          + (name + value).encode() for name, value in pairs.items())
        records = [(self.BEGIN, struct.pack("!H6x", 1)), (self.PARAMS, params),
                   (self.PARAMS, b""), (self.STDIN, b"")]
        return b"".join(struct.pack("!BBHH2x", 1, kind, 1, len(body)) + body
                        for kind, body in records)

    def answer(self, stream: BinaryIO) -> bytes:
        output = b""
        while True:
            kind, length, padding = struct.unpack("!xB2xHBx", read(stream, 8))
            body = read(stream, length + padding)[:length]
            if kind == self.STDOUT:
                output += body
            elif kind == self.END:
                if output.startswith(b"Status:"):
                    raise BadAnswer(output)
                return output.partition(b"\r\n\r\n")[2]


class WebSocket(Lines):
    """Short text messages. Pings are answered on the way to the next one."""
    TEXT, PING, PONG = 0x81, 0x89, 0x8a

    def _frame(self, kind: int, body: bytes) -> bytes:
        # A mask of zeros leaves the body as it is.
        return struct.pack("!BB4x", kind, 0x80 | len(body)) + body

    def greet(self, stream: BinaryIO) -> None:
        stream.write(b"GET / HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\n"
                     b"Connection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
                     b"Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n")
        stream.flush()
        while _line(stream):
            pass

    def encode(self, request: str) -> bytes:
        return self._frame(self.TEXT, request.encode())

    def answer(self, stream: BinaryIO) -> bytes:
        while True:
            kind, length = read(stream, 2)
            body = read(stream, length)
            if kind == self.TEXT:
                return body
            if kind != self.PING:
                raise BadAnswer(body)
            stream.write(self._frame(self.PONG, body))
            stream.flush()


class Mqtt(Lines):
    """A request is "publish TOPIC" or "subscribe TOPIC". Messages are acknowledged."""
    CONNECT, PUBLISH, PUBACK, SUBSCRIBE = 0x10, 0x32, 0x40, 0x82

    def _packet(self, kind: int, body: bytes) -> bytes:
        return bytes([kind, len(body)]) + body

    def greet(self, stream: BinaryIO) -> None:
        # Version 3.1.1, a clean session, a minute's keep-alive, and no name.
        stream.write(self._packet(self.CONNECT, b"\0\4MQTT\4\2\0\x3c\0\0"))
        stream.flush()
        self.answer(stream)

    def encode(self, request: str) -> bytes:
        verb, topic = request.split()
        name, number = struct.pack("!H", len(topic)) + topic.encode(), b"\0\1"
        if verb == "subscribe":
            return self._packet(self.SUBSCRIBE, number + name + b"\1")
        return self._packet(self.PUBLISH, name + number)

    def answer(self, stream: BinaryIO) -> bytes:
        kind, length = read(stream, 2)
        body = read(stream, length)
        if kind == self.PUBLISH:
            stream.write(self._packet(self.PUBACK, body[-2:]))
            stream.flush()
        return body
