#!/usr/bin/env python3
"""polled_server.py SCENE: records a forking server within 1%, while one client saturates it and
others come and go. Once the watch only polls, a client that has been silent asks for SCENE. Prints
how long it waited, in ns."""

import ctypes
import os
import signal
import socket
import subprocess
import sys
import threading
import time

libc = ctypes.CDLL(None)


def deadlock():
    one, other = ctypes.create_string_buffer(64), ctypes.create_string_buffer(64)
    libc.pthread_mutex_lock(one)
    threading.Thread(target=lambda: list(map(libc.pthread_mutex_lock, (other, one)))).start()
    while not any(other.raw):
        time.sleep(0)
    libc.pthread_mutex_lock(other)


def spin():
    end = time.monotonic() + float(os.environ.get("DELAY_S", 0.4))
    while time.monotonic() < end:
        pass


def in_child(work, *arguments):
    if not (child := os.fork()):
        signal.alarm(100)
        try:
            work(*arguments)
        finally:
            os._exit(0)
    return child


def answer(connection):
    while request := connection.recv(16):
        {b"spin": spin, b"deadlock": deadlock}.get(request, int)()
        connection.send(b"ok")


def serve(listener):
    os.setpgid(0, 0)
    for _ in range(2):
        with listener.accept()[0] as connection:
            in_child(answer, connection)
    while True:
        with listener.accept()[0] as connection:
            answer(connection)


def rush(connection, address):
    while True:
        for _ in range(500):
            connection.send(b"ping")
            connection.recv(16)
        with socket.create_connection(address) as visitor:
            visitor.send(b"ping")
            visitor.recv(16)


def main(scene):
    listener = socket.create_server(("127.0.0.1", 0))
    server, address = in_child(serve, listener), listener.getsockname()
    busy, silent = socket.create_connection(address), socket.create_connection(address)
    client = in_child(rush, busy, address)
    time.sleep(0.1)
    command = f"lrec record -P light --overhead 1% --thread-stats=100ms -d 90s -p {server}"
    with subprocess.Popen(command.split(), stderr=subprocess.PIPE, text=True) as recorder:
        polls = any("the counting of requests" in line for line in recorder.stderr)
        time.sleep(0.5)
        start_ns = time.monotonic_ns()
        silent.send(scene.encode())
        time.sleep(0.6) if scene == "deadlock" else silent.recv(16)
        print(time.monotonic_ns() - start_ns)
        time.sleep(0.1)
        recorder.send_signal(signal.SIGINT)
        recorder.communicate()
    os.kill(client, signal.SIGKILL)
    os.killpg(server, signal.SIGKILL)
    sys.exit(not polls)


main(sys.argv[1])
