"""Threads and process trees, from /proc. Any of them may end while it is being read."""

import re
from pathlib import Path


def _read(path: str) -> str:
    try:
        return Path(path).read_text(errors="replace")
    except OSError:
        return ""


def threads(pid: int, pattern: str = "") -> list[int]:
    """Those whose name starts with a match of the pattern."""
    try:
        tids = [int(task.name) for task in Path(f"/proc/{pid}/task").iterdir()]
    except OSError:
        return []
    return [tid for tid in tids if re.match(pattern, _read(f"/proc/{pid}/task/{tid}/comm"))]


def tree(root: int) -> list[int]:
    """The process and its descendants, parents first."""
    parents = {int(entry.name): int(stat.rpartition(")")[2].split()[1])
               for entry in Path("/proc").glob("[0-9]*") if (stat := _read(f"{entry}/stat"))}
    found = [root]
    for pid in found:
        found += [child for child, parent in parents.items() if parent == pid]
    return found


def tcp_counter(name: str) -> int:
    """One of TcpExt, in this network namespace."""
    names, values = (line.split() for line in _read("/proc/self/net/netstat").splitlines()[:2])
    return int(values[names.index(name)])
