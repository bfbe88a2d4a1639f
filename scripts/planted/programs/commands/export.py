"""export.py SECONDS: takes that long to compute 200 lines, and notes its CPU time."""

import sys
import time

start = time.monotonic()
for number in range(200):
    while time.monotonic() < start + float(sys.argv[1]) * (number + 1) / 200:
        sum(range(1000))
    print(f"customer{number % 7}", flush=True)
with open("clock", "w") as clock:
    print(time.process_time(), file=clock)
