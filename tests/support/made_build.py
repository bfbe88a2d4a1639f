#!/usr/bin/env python3
"""made_build.py NEW_DIRECTORY PROCESSES: the recording of a make -j2, with no event missing."""

import random
import sys
from pathlib import Path

from made_command import CHILD, Command

directory, count = sys.argv[1], int(sys.argv[2])
trace, lengths = Command("make"), random.Random(1)
make, now, running = trace.main, 0.0, {}

for number in range(count + 2):
    cpu = number + 1
    if number >= 2:
        cpu = min(running, key=lambda each: running[each][0])
        end, child = running.pop(cpu)
        end = max(end, now + 0.02)
        trace.reap(now + 0.01, end, make, child, CHILD)
        now = end
    if number < count:
        now += 0.1
        child = trace.spawn(now, lengths.choice(("cc1", "as", "sed")), make, cpu)
        running[cpu] = (now + lengths.uniform(1, 20), child)
trace.exit(now + 1, make)
Path(directory).mkdir()
trace.build(directory)
