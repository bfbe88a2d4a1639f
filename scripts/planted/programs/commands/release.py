"""Waits for a child whose output it has not read, and notes when it began to."""

import subprocess
import time

child = subprocess.Popen(["seq", "1000000"], stdout=subprocess.PIPE)
with open("clock", "w") as clock:
    print(time.time(), file=clock)
child.wait()
