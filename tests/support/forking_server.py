#!/usr/bin/env python3
"""Forks 30 processes named "backend", each of which answers 50 requests and exits."""

import os
import socket
import time
from pathlib import Path

listener = socket.create_server(("127.0.0.1", 0))
for _ in range(30):
    with socket.create_connection(listener.getsockname()) as client, listener.accept()[0] as served:
        if not (backend := os.fork()):
            Path("/proc/self/comm").write_text("backend")
            while served.recv(16):
                served.send(b"ok")
            os._exit(0)
        for _ in range(50):
            client.send(b"ping")
            client.recv(16)
        client.shutdown(socket.SHUT_WR)
        os.waitpid(backend, 0)
    time.sleep(0.02)
