"""Made-up recordings for the tests of pages, comparisons and SQL, in which every time is known."""

import itertools
import os
import re
import subprocess

from made_command import Command
from recorded import SERVER, warm_server
from scenario import BUILD, DISK, EPOLL, Thread


def save(trace, name):
    os.mkdir(name)
    trace.build(name)
    return name


def analyze(*arguments):
    return subprocess.run([BUILD / "lrec-analyze", *arguments], capture_output=True, text=True,
                          check=True).stdout


def deploy(sleep_ms, helpers=0):
    """A script sleeps through another script, and then gzip computes for 350 ms."""
    trace = Command("deploy.sh")
    script = trace.spawn(0, "wait.sh", trace.main, 1)
    sleep = trace.spawn(0, "sleep", script, 2, title="sleep 2")
    trace.nap(0, sleep_ms, sleep)
    trace.reap(0, sleep_ms, script, sleep)
    trace.reap(0, sleep_ms, trace.main, script)
    gzip = trace.spawn(sleep_ms, "gzip", trace.main, 1)
    for number in range(helpers):
        start = sleep_ms + 1 + number / 100
        trace.exit(start + 0.005, trace.spawn(start, "true", gzip, 3))
    trace.samples(sleep_ms + 4, sleep_ms + 264, gzip, "deflate", "main")
    trace.samples(sleep_ms + 264, sleep_ms + 348, gzip, "checksum", "main")
    trace.reap(sleep_ms, sleep_ms + 350, trace.main, gzip)
    trace.exit(sleep_ms + 350, trace.main)
    return trace


def locked_server(lengths=(600, 400)):
    """As in PostgreSQL, requests wait for a lock in epoll. Another program waits for a disk."""
    holder, other = Thread("server", 11, pid=10), Thread("backup", 30)
    trace, socket = warm_server(count=100)
    trace.run(0, holder, 1)
    for start, length in zip(itertools.accumulate(lengths, lambda at, ms: at + ms + 400,
                                                  initial=1000), lengths):
        trace.receive(start, SERVER, socket)
        trace.wait_stack(start, start + length, SERVER, "wait_for_row", "main")
        trace.sleep(start, SERVER, EPOLL)
        trace.sleep(start + 1, holder, EPOLL)
        trace.resume(start + length - 1, holder, cpu=1)
        trace.resume(start + length, SERVER, holder)
        trace.answer(start + length, SERVER, socket)
    trace.run(3000, other, 2)
    trace.block(3000, other, DISK)
    trace.resume(3700, other, cpu=2)
    trace.serve(9000, SERVER, socket)
    return trace


def blocks(text):
    """The lines of each stall in a terminal's TEXT, by rank."""
    return {rank: block.splitlines()
            for block, rank in re.findall(r"^(#(\d+) .*\n(?: .*\n)*)", text, re.M)}


def shares(page):
    """How much of its track each bar of a breakdown fills, in percent."""
    return page.evaluate("[...document.querySelectorAll('.share i')].map(bar => "
                         "Math.round(100 * bar.offsetWidth / bar.parentNode.offsetWidth))")


def words(text):
    return re.findall(r"\w+", text.lower())


def missing_words(text, shown):
    """The lines of TEXT whose words are not in SHOWN in a row. A line's label may differ."""
    shown = " ".join(words(shown))
    return [line for line in text.splitlines()
            if " ".join(words(re.sub(r"^\s*\w+:", "", line))) not in shown]
