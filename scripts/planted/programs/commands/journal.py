"""journal.py SECONDS: syncs records for that long. Notes the time, the CPU time and the count."""

import os
import sys
import time

count, start, cpu = 0, time.monotonic(), time.process_time()
with open("journal.log", "wb", buffering=0) as journal:
    while time.monotonic() < start + float(sys.argv[1]):
        journal.write(b"x" * 100)
        os.fsync(journal)
        count += 1
with open("clock", "w") as clock:
    print(time.monotonic() - start, time.process_time() - cpu, count, file=clock)
