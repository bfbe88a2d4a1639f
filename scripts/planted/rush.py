"""A client that repeats one request without a pause. As a process, it delays no other."""

import contextlib
import pickle
import sys

from .client import Connection, Timing
from .protocols import BadAnswer

if __name__ == "__main__":
    server, request, depth = pickle.load(sys.stdin.buffer)
    timings: list[Timing] = []
    connection = Connection(server, timings)
    with contextlib.suppress(OSError, BadAnswer):
        while True:
            connection.ask(request, depth)
            timings.clear()
