"""As shop.c, with a file's lock."""
import fcntl
import os
import time


def rebuild_index():
    end = time.monotonic() + 0.3
    while time.monotonic() < end:
        sum(range(2000))


def look_up_price():
    with open("prices", "w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)  # waits


with open("prices", "w") as held:
    fcntl.flock(held, fcntl.LOCK_EX)
    if not os.fork():
        look_up_price()
        os._exit(0)
    rebuild_index()
    fcntl.flock(held, fcntl.LOCK_UN)
    os.wait()
