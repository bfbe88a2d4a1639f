"""resolver.py SECONDS: knows no name, and takes that long to say so of "uncached"."""

import socket
import sys
import time

NO_SUCH_NAME = b"\x81\x83"

with socket.socket(type=socket.SOCK_DGRAM) as server:
    server.bind(("127.0.0.1", 53))
    while True:
        query, peer = server.recvfrom(512)
        if b"uncached" in query:
            time.sleep(float(sys.argv[1]))
        server.sendto(query[:2] + NO_SUCH_NAME + query[4:], peer)
