#!/usr/bin/env python3
"""both_profiles.py tcp|unix SCENE: records an event loop into default.data and light.data at once, while a
client asks it many fast requests and one of $DELAY_S. With $RUSH_S, the fast ones go on for that long, and light has
a budget of 1%. Prints what the client knows, as JSON."""

import fcntl
import json
import os
import select
import signal
import socket
import statistics
import subprocess
import sys
import threading
import time

FAST, DELAY_S = 300, float(os.environ.get("DELAY_S", 0.3))
RUSH_S = float(os.environ.get("RUSH_S", 0))
# The metrics keep the watch's hooks on, so that it counts every request.
SMALL_BUDGET = ["--overhead", "1%", "--metrics-file", "light.prom"]
family, scene = sys.argv[1:]


def spin():
    end = time.monotonic() + DELAY_S
    while time.monotonic() < end:
        pass


def write_all(pipe):
    left = 1 << 17
    while left:
        try:
            left -= os.write(pipe, bytes(left))
        except BlockingIOError:
            time.sleep(0.0005)


def lock():
    with open("locked", "w") as file:
        while True:
            try:
                return fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError:
                time.sleep(0.02)


def serve(listener, upstream, log):
    signal.alarm(120)
    (connection, _), (done, tell) = listener.accept(), os.pipe()
    if family == "tcp":
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    upstream, poller = socket.create_connection(upstream), select.epoll()
    for fd in (connection, upstream, done):
        poller.register(fd, select.EPOLLIN)
    os.set_blocking(log, False)
    at_once = {b"ping": lambda: None, b"spin": spin, b"pipe": lambda: write_all(log), b"lock": lock,
               b"hang": lambda: time.sleep(100), b"parts": spin}
    later = {b"job": lambda: threading.Thread(target=lambda: (spin(), os.write(tell, b"ok")), daemon=True).start(),
             b"call": lambda: upstream.send(b"?")}
    while True:
        for fd, _ in poller.poll():
            if not (command := os.read(fd, 16)):
                os._exit(0)
            if command in later:
                later[command]()
                continue
            if scene == "parts":
                connection.send(b"h")
            at_once.get(command, lambda: None)()
            connection.send(b"ok")
            if command == b"turn":
                poller.poll(0)
                spin()


def start_recorder(server, name, *options):
    recorder = subprocess.Popen(["lrec", "record", "-q", "-d", "100s", "-p", str(server), "-o", name, *options])
    while recorder.poll() is None and subprocess.run(["lrec", "analyze", "info", name], capture_output=True).returncode:
        time.sleep(0.05)
    return recorder


def receive_answer(connection):
    while not connection.recv(16).endswith(b"ok"):
        pass


def main():
    listener, upstream = socket.socket(socket.AF_INET if family == "tcp" else socket.AF_UNIX), socket.create_server(("127.0.0.1", 0))
    listener.bind(("127.0.0.1", 0) if family == "tcp" else "socket")
    listener.listen()
    address, (log, log_end) = listener.getsockname(), os.pipe()
    if not (server := os.fork()):
        serve(listener, upstream.getsockname(), log_end)
    with socket.socket(listener.family) as connection, open("locked", "w") as held:
        fcntl.lockf(held, fcntl.LOCK_EX)
        connection.connect(address)
        called, _ = upstream.accept()
        recorders = [start_recorder(server, "default.data"),
                     start_recorder(server, "light.data", "-P", "light", *(SMALL_BUDGET if RUSH_S else []))]
        time.sleep(0.2)
        lengths, rush_end = [], time.monotonic() + RUSH_S
        while len(lengths) < FAST or time.monotonic() < rush_end:
            start = time.monotonic_ns()
            connection.send(b"ping")
            receive_answer(connection)
            lengths.append(time.monotonic_ns() - start)
        time.sleep(0 if RUSH_S else 0.05)
        connection.send(scene.encode())
        time.sleep(DELAY_S)
        {"call": lambda: called.send(b"ok"), "lock": held.close, "pipe": lambda: (os.read(log, 1 << 17), os.read(log, 1 << 17))
         }.get(scene, lambda: None)()
        if scene != "hang":
            receive_answer(connection)
            time.sleep(0.1)
        for recorder in recorders:
            recorder.send_signal(signal.SIGINT)
        assert [recorder.wait() for recorder in recorders] == [0, 0]
    os.kill(server, signal.SIGKILL)
    print(json.dumps({"server": server, "client": os.getpid(), "count": len(lengths) + (scene != "hang"),
                      "p50_ns": statistics.median(lengths),
                      "address": address if family == "unix" else f"{address[0]}:{address[1]}"}))


main()
