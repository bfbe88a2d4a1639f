#!/usr/bin/env python3
"""against_cyclictest.py OUTPUT RECORDING TOLERANCE_US: compares `lrec analyze timer` with what
`cyclictest -q --spike N` printed. Times agree within 10% or TOLERANCE_US. Prints JSON."""

import bisect
import json
import re
import subprocess
import sys

output, recording, tolerance_us = sys.argv[1], sys.argv[2], int(sys.argv[3])
text = open(output).read()
threads = {number: (int(tid), int(largest))
           for number, tid, largest in re.findall(r"^T: *(\d+) \( *(\d+)\).*Max: *(\d+)", text, re.M)}
spikes = [(threads[number][0], int(late), int(time))
          for number, late, time in re.findall(r"^T: *(\d+) Spike: *(\d+): TS: *(\d+)", text, re.M)]


def log_of(name):
    return json.loads(subprocess.check_output(
        ["lrec", "analyze", name, "--log", "--comm", "cyclictest", "--format", "json", recording]))


report, interrupts = log_of("timer"), log_of("irq")["tables"]["interrupts"]
rows = report["tables"]["timers"]
by_thread = {tid: [row for row in rows if row["tid"] == tid] for tid, _ in threads.values()}


def agree(theirs_us, ours_ns):
    return abs(theirs_us - ours_ns / 1000) <= max(theirs_us / 10, tolerance_us)


def latest_before(tid, time_us):
    own = by_thread[tid]
    return own[bisect.bisect(own, (time_us + 1) * 1000, key=lambda row: row["end_ns"]) - 1]


def until_user_mode(tid, time_us):
    """lrec's figure ends at the switch. Interrupts from then on, its sampler's too, are in cyclictest's."""
    row = latest_before(tid, time_us)
    return row["duration_ns"] + sum(irq["duration_ns"] for irq in interrupts if irq["tid"] == tid
                                    and row["end_ns"] <= irq["start_ns"] < time_us * 1000)


# Where the kernel left out a switch, lrec has no row, and says how many it discarded.
seen = [(tid, late, time) for tid, late, time in spikes
        if latest_before(tid, time)["end_ns"] >= (time - late) * 1000]
if len(spikes) - len(seen) <= report["quality"]["discarded_intervals"]:
    spikes = seen
missed = [(late, latest_before(tid, time)) for tid, late, time in spikes
          if not agree(late, until_user_mode(tid, time))]
maxima = [(largest, max(row["duration_ns"] for row in by_thread[tid])) for tid, largest in threads.values()]
print(json.dumps({"spikes": len(spikes), "matched": len(spikes) - len(missed), "maxima": maxima,
                  "maxima_agree": all(agree(*pair) for pair in maxima), "missed": missed[:3]}))
