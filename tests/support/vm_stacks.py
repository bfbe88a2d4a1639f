#!/usr/bin/env python3
"""vm_stacks.py TRUTH <PAYLOADS: compares the callers of `work` and `rest` with the lines of TRUTH.

Prints how many stacks there are, and how many agree, only lack frames or lines, and are wrong.
"""
import re
import sys
from collections.abc import Iterable, Iterator


def stacks(lines: Iterable[str]) -> Iterator[list[str]]:
    frames: list[str] = []
    for line in lines:
        kind, *fields = line.rstrip("\n").split("\t")
        if kind in ("sample", "wait", "waker"):
            yield frames
            frames = []
        elif kind == "frame" and re.match("(java|js)::", fields[1]):
            frames.append(fields[1].split("::", 1)[1].replace("\\t", ":"))
    yield frames


def is_part(frames: Iterable[str], whole: Iterable[str]) -> bool:
    """A frame whose line is not known has 0 for it."""
    rest = iter(whole)
    return all(any(frame in (true, true.rpartition(":")[0] + ":0") for true in rest)
               for frame in frames)


def words(line: str) -> tuple[str, ...]:
    """Without the address that ends the name of a hidden class, which HotSpot 11 makes up."""
    return tuple(re.sub("/0x[0-9a-f]+", "", line).split())


truth = {words(line) for line in open(sys.argv[1], encoding="utf-8")}
counts = dict.fromkeys(["agree", "lack", "wrong"], 0)
for frames in stacks(open(0, encoding="utf-8")):
    marks = [i for i, frame in enumerate(frames) if re.match(r"(Stacks\.)?(work|rest):", frame)]
    if marks:
        callers = words(" ".join(frames[marks[-1] + 1:]))
        result = ("agree" if callers in truth else
                  "lack" if any(is_part(callers, whole) for whole in truth) else "wrong")
        counts[result] += 1
        if result == "wrong":
            print("wrong:", *callers, file=sys.stderr)
print(sum(counts.values()), *counts.values())
