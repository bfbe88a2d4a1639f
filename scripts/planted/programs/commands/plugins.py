"""plugins.py FOLDER SECONDS: looks for files for that long. Notes its CPU time and the count."""

import os
import sys
import time

count, end = 0, time.monotonic() + float(sys.argv[2])
while time.monotonic() < end and not os.path.exists(f"{sys.argv[1]}/plugin{count}.so"):
    count += 1
with open("clock", "w") as clock:
    print(time.process_time(), count, file=clock)
