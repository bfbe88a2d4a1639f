"""Runs and waits in many kinds of Python frames. Prints each place as `traceback` sees it.

A line is a stack, innermost first. In `rest` a thread waits, and in `work` it runs.
"""
import asyncio
import os
import sys
import threading
import time
import traceback

seen = set()


def tell():
    frames = traceback.walk_stack(sys._getframe(2))
    seen.add(" ".join(f"{f.f_code.co_name}:{f.f_code.co_filename}:{line}" for f, line in frames))


def rest(seconds=0.03):
    tell()
    time.sleep(seconds)


def work(seconds=0.012):
    """By CPU time, so that a fast machine takes as many samples."""
    tell()
    secret = "hunter" + str(2) * 8
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(1000):
            secret.isdigit()


def both():
    rest()

    work()


def produce():
    yield both()


def descend(depth):
    return descend(depth - 1) if depth else both()


class Till:
    def __init__(self):
        both()


def größe():
    sorted([1], key=lambda _: 价格())


def 价格():
    both()


async def serve():
    await asyncio.sleep(0)
    both()


def churn():
    """Each function dies at once, and the next takes its memory. Its name tells its line."""
    for number in range(2, 600):
        scope = {"work": work}
        source = "\n" * (number - 2) + f"def made{number}():\n work(0.0002)"
        exec(compile(source, f"made{number}.py", "exec"), scope)
        scope.pop(f"made{number}")()


def main():
    list(produce())
    descend(40)
    for _ in range(3):
        Till()
    größe()
    asyncio.run(serve())
    thread = threading.Thread(target=both)
    thread.start()
    thread.join()
    churn()
    threading.Thread(target=rest, args=[20], daemon=True).start()
    time.sleep(0.05)
    sys.stdout.buffer.write("".join(stack + "\n" for stack in seen).encode())
    sys.stdout.flush()
    time.sleep(float(sys.argv[1]))
    os._exit(0)


main()
