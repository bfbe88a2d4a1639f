"""threaded.py HOST PORT: an HTTP server with a thread for each connection."""

import functools
import socket
import sqlite3
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

background = ThreadPoolExecutor(1)


@functools.cache
def database(_thread: int) -> sqlite3.Connection:
    connection = sqlite3.connect("shop.db", isolation_level=None, check_same_thread=False)
    connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;"
                             "CREATE TABLE IF NOT EXISTS orders (time)")
    return connection


@functools.cache
def terms_a_second() -> float:
    start = time.thread_time()
    sum(range(5_000_000))
    return 5_000_000 / (time.thread_time() - start)


def report(seconds: float) -> None:
    time.sleep(0.02)
    # One call into C, which never offers the GIL.
    sum(range(int(seconds * terms_a_second())))


def fetch_each(port: int, count: int) -> None:
    with socket.create_connection(("127.0.0.1", port)) as redis:
        for number in range(count):
            redis.sendall(b"GET item:%d\r\n" % number)
            redis.recv(64)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        body = b"ok"
        if path == "/sleep":
            time.sleep(float(query))
        elif path == "/calibrate":
            terms_a_second()
            body = b"%d" % background.submit(threading.get_native_id).result()
        elif path == "/report":
            background.submit(report, float(query))
        elif path == "/items":
            fetch_each(*map(int, query.split(",")))
        elif path == "/apart":
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n")
            self.wfile.flush()
            self.wfile.write(body)
            return
        elif path == "/insert":
            database(threading.get_ident()).execute("INSERT INTO orders VALUES (?)", [time.time()])
        self.send_response_only(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


ThreadingHTTPServer.request_queue_size = 128
ThreadingHTTPServer((sys.argv[1], int(sys.argv[2])), Handler).serve_forever()
