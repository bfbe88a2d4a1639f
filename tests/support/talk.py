#!/usr/bin/env python3
"""Usage: talk.py SHAPE. A server on loopback and its client make 10 requests, of which the 8th
takes 300 ms or more, or is followed by a push or a slow close. Prints the server's address, and the
client's longest wait in ns."""

import os
import select
import signal
import socket
import sys
import tempfile
import threading
import time

SHAPES = ("plain late-body computed-body push download one-write greeting no-answer gives-up mptcp "
          "splice child goodbye").split()
COUNT, SLOW, MIB = 10, 7, 1 << 20
shape = sys.argv[1]
assert shape in SHAPES
reconnects = shape in ("greeting", "no-answer", "gives-up", "child", "goodbye")


def new_socket():
    signal.alarm(20)
    s = socket.socket(socket.AF_INET, socket.SOCK_STREAM, 262 if shape == "mptcp" else 0)
    s.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    s.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 16)  # or it takes much of a download
    return s


def work(i):
    time.sleep(0.3 if i == SLOW else 0.001)


def serve(c, i):
    if shape == "greeting":
        work(i)
        c.send(b"hi")
        c.recv(4)
        return c.send(b"ok")
    if shape == "splice":
        out, into = os.pipe()
        os.splice(c.fileno(), into, 4)
        work(i)
        return os.splice(out, c.fileno(), 2)
    c.recv(4)
    if shape == "late-body":
        c.send(b"o")
        worker = threading.Thread(target=work, args=[i])
        worker.start()
        worker.join()
        c.send(b"k")
    elif shape == "computed-body" and i == SLOW:
        c.send(b"o")
        end = time.monotonic() + 0.3
        while time.monotonic() < end:
            pass
        c.send(b"k")
    elif shape == "push" and i == SLOW:
        c.send(b"ok")
        select.select([c], [], [], 0.3)
        c.send(b"ne")
        c.send(b"ws")
    elif shape in ("download", "one-write"):
        c.send(b"ok")
        c.setblocking(shape == "one-write")
        sent = 0
        while i == SLOW and sent < 32 * MIB:
            try:
                sent += os.sendfile(c.fileno(), big.fileno(), sent, 32 * MIB - sent)
            except BlockingIOError:
                select.select([], [c], [])
        c.setblocking(True)
    elif shape == "child":
        if not os.fork():
            work(i)
            c.send(b"ok")
            os._exit(0)
        c.close()
        os.wait()
    elif shape == "gives-up" and i == SLOW:
        c.recv(1)
    elif shape == "goodbye":
        c.send(b"ok")
        c.recv(3)
        work(i)
        time.sleep(1 if i == COUNT - 1 else 0)
    else:
        work(i)
        if (shape, i) != ("no-answer", SLOW):
            c.send(b"ok")


def ask(c, i):
    if shape == "greeting":
        c.recv(2)
    c.send(b"ask?")
    if shape == "gives-up":
        c.settimeout(0.3)
        try:
            c.recv(2)
        except TimeoutError:
            pass
        return
    c.recv(2, socket.MSG_WAITALL)
    if shape == "goodbye":
        c.send(b"bye")
        c.close()
        time.sleep(0.35 if i in (SLOW, COUNT - 1) else 0)
    if (shape, i) == ("push", SLOW):
        c.recv(4, socket.MSG_WAITALL)
    for _ in range(32 if shape in ("download", "one-write") and i == SLOW else 0):
        c.recv(MIB, socket.MSG_WAITALL)
        time.sleep(0.012)


big = tempfile.TemporaryFile()
big.truncate(32 * MIB)
door = new_socket()
door.bind(("127.0.0.1", 0))
door.listen()
is_server = not os.fork()
signal.alarm(20)
c, longest = None, 0
for i in range(COUNT):
    start = time.monotonic()
    if not c and is_server:
        c = door.accept()[0]
    elif not c:
        c = new_socket()
        c.connect(door.getsockname())
    (serve if is_server else ask)(c, i)
    longest = max(longest, time.monotonic() - start)
    if reconnects:
        c = c.close()
    if not is_server:
        time.sleep(0.002)
if not is_server:
    if shape != "goodbye":  # which leaves its last connection open beyond the end
        os.wait()
    print(f"127.0.0.1:{door.getsockname()[1]} {longest * 1e9:.0f}")
