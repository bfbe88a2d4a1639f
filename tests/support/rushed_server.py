#!/usr/bin/env python3
"""Forks an echo server, prints its pid, and asks it without a pause for 20 s, or until it ends."""

import contextlib
import os
import signal
import socket

listener = socket.create_server(("127.0.0.1", 0))
server = os.fork()
signal.alarm(20)
connection = socket.create_connection(listener.getsockname()) if server else listener.accept()[0]
if server:
    print(server, flush=True)
    connection.send(b"ping")
with contextlib.suppress(ConnectionError):
    while message := connection.recv(16):
        connection.send(message)
