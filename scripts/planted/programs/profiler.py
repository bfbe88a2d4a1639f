"""profiler.py PID SECONDS: holds each thread of the process in a ptrace stop for that long."""

import ctypes
import os
import sys
import time

DETACH, SEIZE, INTERRUPT, WALL = 17, 0x4206, 0x4207, 0x40000000


def ptrace(request: int, tid: int) -> None:
    if ctypes.CDLL(None, use_errno=True).ptrace(request, tid, None, None):
        raise OSError(ctypes.get_errno(), "ptrace")


tids = [int(name) for name in os.listdir(f"/proc/{sys.argv[1]}/task")]
for tid in tids:
    ptrace(SEIZE, tid)
    ptrace(INTERRUPT, tid)
    os.waitpid(tid, WALL)
time.sleep(float(sys.argv[2]))
for tid in tids:
    ptrace(DETACH, tid)
