#!/usr/bin/env python3
"""queued_request.py tcp|unix SCENE: a client asks before lrec records its server, into lrec.data.
The server is then released, or never is. Prints the server's pid and address."""

import os
import signal
import socket
import subprocess
import sys
import time

family, scene = sys.argv[1:]
door = socket.socket(socket.AF_INET if family == "tcp" else socket.AF_UNIX)
door.bind(("127.0.0.1", 0) if family == "tcp" else "socket")
door.listen(1)
address = door.getsockname()
released, release = os.pipe()
if not (server := os.fork()):
    signal.alarm(60)
    if scene not in ("unaccepted", "overflow"):
        connection = door.accept()[0]
    if scene in ("read", "spin"):
        connection.recv(9)
    while scene == "spin":
        pass
    os.read(released, 1)
    if scene == "late":
        connection.recv(9)
    connection.send(b"ok")
    connection.recv(9)
    os._exit(0)

clients = [socket.socket(door.family) for _ in range(7)]
clients[0].connect(address)
clients[0].send(b"ask?")
time.sleep(0.1)
recorder = subprocess.Popen(["lrec", "record", "-q", "-d", "50s", "-p", str(server)])
while recorder.poll() is None and subprocess.run(["lrec", "analyze", "info"],
                                                 capture_output=True).returncode:
    time.sleep(0.05)
time.sleep(0.2)
for client in clients[1:] if scene == "overflow" else ():
    client.setblocking(False)
    client.connect_ex(address)
time.sleep(0.1)
if scene in ("read", "late"):
    os.write(release, b"!")
    clients[0].recv(9)
recorder.send_signal(signal.SIGINT)
assert recorder.wait() == 0
os.kill(server, signal.SIGKILL)
print(server, address if family == "unix" else f"{address[0]}:{address[1]}")
