"""Answers with the worker's pid, or with more than a socket holds."""

import os
import time
from collections.abc import Callable


def application(environ: dict[str, str], start_response: Callable[..., object]) -> list[bytes]:
    if environ["PATH_INFO"] == "/compute":
        end = time.thread_time() + float(environ["QUERY_STRING"])
        while time.thread_time() < end:
            sum(range(10_000))
    if environ["PATH_INFO"] == "/sleep":
        time.sleep(float(environ["QUERY_STRING"]))
    body = bytes(16 << 20) if environ["PATH_INFO"] == "/download" else b"%d" % os.getpid()
    start_response("200 OK", [("Content-Length", str(len(body)))])
    return [body]
