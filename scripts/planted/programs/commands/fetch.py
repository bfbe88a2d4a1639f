"""fetch.py PORT PATH COUNT: asks that often, and notes how long it waited."""

import http.client
import sys
import time

connection = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]))
start, cpu = time.monotonic(), time.process_time()
for _ in range(int(sys.argv[3])):
    connection.request("GET", sys.argv[2])
    connection.getresponse().read()
with open("clock", "w") as clock:
    print(time.monotonic() - start - (time.process_time() - cpu), file=clock)
