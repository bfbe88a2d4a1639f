"""Delays to plant in a schedule: each holds the server up from start to end."""

from recorded import DISK, SERVER, Thread

HOLDER, HOG = Thread("holder", 11, pid=10), Thread("hog", 30, 50)


def lock(trace, start, end):
    trace.futex_wait(start, end, SERVER, by=HOLDER)


def disk(trace, start, end):
    trace.block(start, SERVER, DISK)
    trace.resume(end, SERVER)


def hog(trace, start, end):
    trace.run(start, HOG)
    trace.sleep(end, HOG, then=SERVER)
