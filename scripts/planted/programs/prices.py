"""prices.py PORT: a gRPC service whose messages are plain bytes."""

import http.client
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import grpc  # type: ignore


def sleep(seconds: bytes, _context: object) -> bytes:
    time.sleep(float(seconds))
    return b"ok"


def fetch(url: bytes, _context: object) -> bytes:
    _, _, address, path = url.decode().split("/", 3)
    connection = http.client.HTTPConnection(address)
    connection.request("GET", f"/{path}")
    return connection.getresponse().read()


server = grpc.server(ThreadPoolExecutor(12), [grpc.method_handlers_generic_handler("Prices", {
    "Sleep": grpc.unary_unary_rpc_method_handler(sleep),
    "Fetch": grpc.unary_unary_rpc_method_handler(fetch),
})])
server.add_insecure_port(f"127.0.0.1:{sys.argv[1]}")
server.start()
server.wait_for_termination()
