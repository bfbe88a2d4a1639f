#!/usr/bin/env python3
"""short_connections.py: records with -P light a healthy server that gets one connection for each
request, and reads before the request is there. The kernel uses the sockets' memory again.
Prints what the client knows."""

import json
import os
import signal
import socket
import subprocess
import time

COUNT = 20
listener = socket.create_server(("127.0.0.1", 0))
if not (server := os.fork()):
    signal.alarm(60)
    while True:
        with listener.accept()[0] as connection:
            connection.recv(16)
            connection.send(b"ok")

recorder = subprocess.Popen(["lrec", "record", "-q", "-d", "60s", "-P", "light", "-p", str(server)])
while recorder.poll() is None and subprocess.run(["lrec", "analyze", "info"],
                                                 capture_output=True).returncode:
    time.sleep(0.05)
slowest_ns = 0
for number in range(COUNT):
    # Whatever socket is made next gets the memory of one that had data a while ago.
    with socket.create_server(("127.0.0.1", 0)) as other:
        pairs = [(socket.create_connection(other.getsockname()), other.accept()[0])
                 for _ in range(4)]
    for end in sum(pairs, ()):
        end.send(b"x")
    for end in sum(pairs, ()):
        end.close()
    time.sleep(0.05)
    with socket.create_connection(listener.getsockname()) as connection:
        time.sleep(0.002)
        start_ns = time.monotonic_ns()
        connection.send(b"?")
        connection.recv(16)
        connection.recv(16)
        slowest_ns = max(slowest_ns, time.monotonic_ns() - start_ns)
time.sleep(0.1)
recorder.send_signal(signal.SIGINT)
assert recorder.wait() == 0
os.kill(server, signal.SIGKILL)
print(json.dumps({"count": COUNT, "slowest_ns": slowest_ns}))
