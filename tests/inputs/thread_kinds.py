#!/usr/bin/env python3
"""A name makes a thread the kernel's only where the trace does not say."""

import tempfile
from pathlib import Path

from binary_traces import analyze
from recorded import Recording
from scenario import Thread, Trace, has, lacks, main, test

FLUSHER, HOG = Thread("flush-logs", 10), Thread("hog", 20)


def starve(trace):
    trace.run(1, HOG)
    trace.wake(10, FLUSHER)
    trace.run(510, FLUSHER)
    trace.sleep(511, FLUSHER, then=HOG)
    return trace


@test
def the_recorded_flag_decides_and_survives_an_export():
    trace = Recording(FLUSHER)
    trace.know(FLUSHER, is_target=True)
    has(starve(trace).told(), "#1 flush-logs")
    with tempfile.TemporaryDirectory() as folder:
        exported = Path(folder, "trace.dat")
        trace.output("export", "-o", exported)
        has(analyze(exported.read_bytes(), "explain").stdout, "#1 flush-logs")


@test
def a_programs_child_is_a_program():
    trace = Trace()
    trace.run(1, HOG)
    trace.create(10, FLUSHER, by=HOG)
    trace.run(510, FLUSHER)
    trace.sleep(511, FLUSHER, then=HOG)
    has(trace.told(), "#1 flush-logs")


@test
def otherwise_the_name_decides():
    lacks(starve(Trace()).told(), "#1 flush-logs")


main()
