"""Writes Perfetto's and perf's files from their specifications, with no code of lrec's."""

import hashlib
import json
import os
import random
import struct
import subprocess
import tempfile
from pathlib import Path

from scenario import BUILD, same


def analyze(data, *arguments):
    """With FUZZ_SEEDS naming a folder, small inputs are kept there."""
    if "FUZZ_SEEDS" in os.environ and len(data) < 4096:
        Path(os.environ["FUZZ_SEEDS"], hashlib.sha1(data).hexdigest()[:8]).write_bytes(data)
    with tempfile.NamedTemporaryFile() as file:
        file.write(data)
        file.flush()
        return subprocess.run([BUILD / "lrec-analyze", *arguments, file.name], capture_output=True, text=True,
                              check=False, timeout=60)


def report(data, *arguments):
    result = analyze(data, *arguments, "--format", "json")
    same(result.returncode, 0, result.stderr)
    return json.loads(result.stdout)


def rows(data, table, columns, *arguments):
    return [tuple(row[column] for column in columns.split()) for row in report(data, *arguments)["tables"][table]]


def waits(data):
    return sorted(rows(data, "waits", "start_ns duration_ns tid", "wakeup", "--log"))


def busy_machine(seed, count=3000, cpus=4):
    """Events (time, cpu, kind, prev or waker, next or woken), and the waits that they make."""
    chance, events, planted = random.Random(seed), [], []
    for cpu in range(cpus):
        now, current = 10**9 + cpu, 0
        for turn in range(count // cpus):
            tid = 100 * (cpu + 1) + turn % 7
            woken = now = now + 8 * chance.randrange(1, 9000)
            now += 8 * chance.randrange(1, 9000)
            events += [(woken, cpu, "waking", current, tid), (now, cpu, "switch", current, tid)]
            planted.append((woken, now - woken, tid))
            current = tid
    return events, sorted(planted)


def in_rounds(events, size):
    """Each CPU's events in turn, as a recorder drains its rings: (cpu, events)."""
    by_cpu = [[event for event in events if event[1] == cpu] for cpu in sorted({event[1] for event in events})]
    return [(own[0][1], own[at:at + size]) for at in range(0, max(map(len, by_cpu)), size) for own in by_cpu if own[at:]]


# Protocol buffers


def varint(number):
    number &= (1 << 64) - 1
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(**fields):
    """_5=7 is field 5. A list repeats it, and a tuple packs it."""
    out = b""
    for name, values in fields.items():
        for value in values if isinstance(values, list) else [values]:
            value = b"".join(map(varint, value)) if isinstance(value, tuple) else value
            value = value.encode() if isinstance(value, str) else value
            out += (varint(int(name[1:]) << 3 | 2) + varint(len(value)) + value if isinstance(value, bytes)
                    else varint(int(name[1:]) << 3) + varint(value))
    return out


def packet(**fields):
    return message(_1=message(**{"_10": 1, **fields}))


def ftrace_event(event):
    time, _, kind, current, other = event
    if kind == "waking":
        return message(_1=time, _2=current, _20=message(_1=f"t{other}", _2=other, _3=120, _5=0))
    return message(_1=time, _2=current, _4=message(_1=f"t{current}", _2=current, _3=120, _4=1 if current else 0,
                                                   _5=f"t{other}", _6=other, _7=120))


def bundle(cpu, events, **fields):
    return packet(_1=message(_1=cpu, _2=[ftrace_event(event) for event in events], **fields))


def compact_bundle(cpu, events, flags=None):
    def deltas(some):
        return tuple(event[0] - before[0] for before, event in zip([(0,)] + some, some))

    names = sorted({event[4] for event in events})
    switches, wakings = ([event for event in events if event[2] == kind] for kind in ("switch", "waking"))
    return packet(_1=message(_1=cpu, _4=message(
        _5=[f"t{tid}" for tid in names], _1=deltas(switches), _2=tuple(1 if event[3] else 0 for event in switches),
        _3=tuple(event[4] for event in switches), _4=(120,) * len(switches), _6=tuple(names.index(event[4]) for event in switches),
        _7=deltas(wakings), _8=tuple(event[4] for event in wakings), _9=(cpu,) * len(wakings), _10=(120,) * len(wakings),
        _11=tuple(names.index(event[4]) for event in wakings), _12=() if flags is None else (flags,) * len(wakings))))


# perf.data

IDENTIFIER, TID, TIME, READ, CALLCHAIN, ID, CPU, RAW = 1 << 16, 2, 4, 16, 32, 64, 128, 1024
FORMATS = {
    "switch": "name: sched_switch\nID: 7\nformat:\n" + "".join(
        f"\tfield:{field};\toffset:{offset};\tsize:{size};\tsigned:1;\n" for field, offset, size in (
            ("char prev_comm[16]", 8, 16), ("pid_t prev_pid", 24, 4), ("int prev_prio", 28, 4), ("long prev_state", 32, 8),
            ("char next_comm[16]", 40, 16), ("pid_t next_pid", 56, 4), ("int next_prio", 60, 4))),
    "waking": "name: sched_waking\nID: 8\nformat:\n" + "".join(
        f"\tfield:{field};\toffset:{offset};\tsize:{size};\tsigned:1;\n" for field, offset, size in (
            ("char comm[16]", 8, 16), ("pid_t pid", 24, 4), ("int prio", 28, 4), ("int target_cpu", 32, 4))),
}
CONFIGS = {"switch": 7, "waking": 8}


class Perf:
    def __init__(self, order="<", sample_type=IDENTIFIER | TID | TIME | CPU | RAW, attr_size=128):
        self.order, self.sample_type, self.attr_size = order, sample_type, attr_size

    def pack(self, form, *values):
        return struct.pack(self.order + form, *values)

    def record(self, kind, body, flags=0):
        return self.pack("IHH", kind, flags, 8 + len(body)) + body

    def attr(self, config):
        every_id = 1 << (18 if self.order == "<" else 45)
        return self.pack("IIQQQQQ", 2, self.attr_size, config, 1, self.sample_type, 0xd, every_id).ljust(self.attr_size, b"\0")

    def where(self, time, cpu, tid, config=7):
        return (self.pack("iiQ", tid, tid, time) + (self.pack("Q", config) if self.sample_type & ID else b"") +
                self.pack("II", cpu, 0))

    def trailer(self, time, cpu, tid=0):
        return self.where(time, cpu, tid) + (self.pack("Q", 7) if self.sample_type & IDENTIFIER else b"")

    def sample(self, event, flags=0, chain=(), seen_as=None):
        time, cpu, kind, current, other = event
        raw = self.pack("HBBi", CONFIGS[kind], flags, 0, current) + (
            self.pack("16siii", b"t%d" % other, other, 120, cpu) if kind == "waking" else
            self.pack("16siiq16sii4x", b"t%d" % current, current, 120, 1 if current else 0, b"t%d" % other, other, 120))
        return self.record(9, (self.pack("Q", CONFIGS[kind]) if self.sample_type & IDENTIFIER else b"") +
                           self.where(time, cpu, current if seen_as is None else seen_as, CONFIGS[kind]) +
                           (self.pack("6Q", 2, 0, 0, 7, 0, 8) if self.sample_type & READ else b"") +
                           (self.pack(f"{1 + len(chain)}Q", len(chain), *chain) if self.sample_type & CALLCHAIN else b"") +
                           self.pack("I", len(raw)) + raw)

    def samples(self, events, size=400):
        return b"".join(self.sample(event) for _, some in in_rounds(events, size) for event in some)

    def tracing_data(self):
        data = (b"\x17\x08Dtracing0.6\0" + self.pack("BBI", self.order == ">", 8, 4096) + b"header_page\0" + bytes(8) +
                b"header_event\0" + bytes(8) + self.pack("II", 0, 1) + b"sched\0" + self.pack("I", len(FORMATS)) +
                b"".join(self.pack("Q", len(text)) + text.encode() for text in FORMATS.values()) + bytes(16))
        return data + bytes(-len(data) % 8)

    def magic(self):
        return self.pack("Q", int.from_bytes(b"PERFILE2", "little"))

    def file(self, records, features=None):
        features = dict(sorted({1: self.tracing_data(), **(features or {})}.items()))
        attrs = b"".join(self.attr(config) + self.pack("QQ", 104 + 8 * i, 8) for i, config in enumerate((7, 8)))
        start = 120 + len(attrs)
        offset, table = start + len(records) + 16 * len(features), b""
        for content in features.values():
            table += self.pack("QQ", offset, len(content))
            offset += len(content)
        bits = sum(1 << feature for feature in features)
        return (self.magic() + self.pack("12Q", 104, self.attr_size + 16, 120, len(attrs), start, len(records), 0, 0,
                                         *(bits >> 64 * i & (1 << 64) - 1 for i in range(4))) +
                self.pack("QQ", 7, 8) + attrs + records + table + b"".join(features.values()))

    def pipe(self, records):
        data = self.tracing_data()
        return (self.magic() + self.pack("Q", 16) +
                b"".join(self.record(64, self.attr(config) + self.pack("Q", config)) for config in (7, 8)) +
                self.record(66, self.pack("II", len(data), 0)) + data + records)


def zstd(data):
    return subprocess.run(["zstd", "-qc"], input=data, capture_output=True, check=True).stdout
