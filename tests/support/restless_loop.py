#!/usr/bin/env python3
"""An event loop that never stalls: it polls without sleeping, and once closes a connection instead of answering."""

import select
import socket
import time

listener = socket.socket(socket.AF_UNIX)
listener.bind("socket")
listener.listen()
poller = select.epoll()


def poll_for(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        poller.poll(0)


poll_for(1.1)
poller.poll(0.02)
with socket.socket(socket.AF_UNIX) as client:
    client.connect("socket")
    client.send(b"?")
    with listener.accept()[0] as connection:
        connection.recv(1)
poll_for(10)
