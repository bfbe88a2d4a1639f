"""The least that any recorder can cost: BPF programs that do nothing, on the tracepoints that it would need."""

import ctypes
import os
import statistics
import struct
import time
from dataclasses import replace
from functools import partial

from .measure import Bench, row
from .servers import redis, started, window

SYS_BPF = {"x86_64": 321, "aarch64": 280}[os.uname().machine]
PROG_LOAD, RAW_TRACEPOINT_OPEN, RAW_TRACEPOINT = 5, 17, 17
RETURN_ZERO = struct.pack("<BBhiBBhi", 0xB7, 0, 0, 0, 0x95, 0, 0, 0)
WINDOW_S, ROUNDS_PER_ROUND = 0.1, 10

SETS = {
    "every system call": "sys_enter sys_exit",
    "the watch's two tracepoints": "sk_data_ready sock_send_length",
}


def bpf(command: int, attributes: bytes) -> int:
    libc = ctypes.CDLL(None, use_errno=True)
    if (fd := libc.syscall(SYS_BPF, command, ctypes.create_string_buffer(attributes, 128), 128)) < 0:
        raise OSError(ctypes.get_errno(), "bpf")
    return int(fd)


def hook(tracepoint: str) -> int:
    code, licence, name = map(ctypes.create_string_buffer, (RETURN_ZERO, b"Dual MIT/GPL", tracepoint.encode()))
    program = bpf(PROG_LOAD, struct.pack("<IIQQ", RAW_TRACEPOINT, 2, ctypes.addressof(code), ctypes.addressof(licence)))
    try:
        return bpf(RAW_TRACEPOINT_OPEN, struct.pack("<QI", ctypes.addressof(name), program))
    finally:
        os.close(program)


def rate() -> float:
    time.sleep(WINDOW_S / 5)
    return window(WINDOW_S).rate()


def throughput_lost(tracepoints: str) -> dict[str, float]:
    before = rate()
    links = [hook(name) for name in tracepoints.split()]
    during = rate()
    for link in links:
        os.close(link)
    return {"lost": 100 - 200 * during / (before + rate())}


def empty_hooks(bench: Bench) -> None:
    with redis("taskset -c 0"), started("taskset -c 0 redis-benchmark -q -c 1 -t set -n 2000000000"):
        got = replace(bench, rounds=ROUNDS_PER_ROUND * bench.rounds).in_turns(
            **{label: partial(throughput_lost, names) for label, names in SETS.items()})
    for label in SETS:
        row(f"% of redis `-c 1` lost to empty hooks on {label}", statistics.quantiles(got[f"{label}.lost"]))
