#!/usr/bin/env python3
"""Prints ftrace text for a schedule whose every number is known."""
import argparse
import collections
import sys

START_US = 100_000_000
Thread = collections.namedtuple("Thread", "comm tid prio")
IDLE = Thread("<idle>", 0, 120)


class Trace:
    def __init__(self):
        self.lines = []

    def add(self, time, cpu, thread, text, flags="d..2"):
        seconds = f"{(START_US + time) // 10**6}.{time % 10**6:06}"
        self.lines.append((time, f"{thread.comm:>16}-{thread.tid:<7} [{cpu:03}] {flags} {seconds}: {text}"))

    def wake(self, time, cpu, waker, thread):
        self.add(time, cpu, waker,
                 f"sched_waking: comm={thread.comm} pid={thread.tid} prio={thread.prio} target_cpu={cpu:03}",
                 "d..2" if waker.tid else "d.h2")

    def switch(self, time, cpu, prev, state, to, stack=()):
        old, new = (thread.comm if thread.tid else f"swapper/{cpu}" for thread in (prev, to))
        self.add(time, cpu, prev,
                 f"sched_switch: prev_comm={old} prev_pid={prev.tid} prev_prio={prev.prio} prev_state={state}"
                 f" ==> next_comm={new} next_pid={to.tid} next_prio={to.prio}")
        if stack:
            self.add(time, cpu, prev, "<stack trace>" + "".join(f"\n => {frame}" for frame in stack))


SLEEP = ("__schedule", "schedule", "do_nanosleep", "hrtimer_nanosleep")
FUTEX = ("__schedule", "schedule", "futex_wait_queue", "futex_wait", "do_futex")


def periodic(trace, cpu, thread, length, period, latency):
    for time in range(0, length, period):
        trace.wake(time, cpu, IDLE, thread)
        trace.switch(time + latency, cpu, IDLE, "R", thread)
        trace.switch(time + latency + 100, cpu, thread, "S", IDLE)


def inversion(trace, cpu, tid, length, inherit):
    """Every 100 ms, high wants a lock that low needs 2 ms more, just as medium starts on 30 ms."""
    low, medium, high = Thread("low", tid, 94), Thread("medium", tid + 1, 89), Thread("high", tid + 2, 79)
    for time in range(0, length, 100_000):
        trace.wake(time, cpu, IDLE, low)
        trace.switch(time + 10, cpu, IDLE, "R", low)
        trace.wake(time + 500, cpu, low, high)
        trace.switch(time + 510, cpu, low, "R+", high)
        trace.wake(time + 520, cpu, high, medium)
        if inherit:
            boosted = low._replace(prio=high.prio)
            trace.switch(time + 600, cpu, high, "S", boosted, FUTEX)
            trace.wake(time + 2600, cpu, boosted, high)
            trace.switch(time + 2610, cpu, low, "R+", high)
            trace.switch(time + 2700, cpu, high, "S", medium, SLEEP)
            trace.switch(time + 32_700, cpu, medium, "S", low, SLEEP)
        else:
            trace.switch(time + 600, cpu, high, "S", medium, FUTEX)
            trace.switch(time + 30_600, cpu, medium, "S", low, SLEEP)
            trace.wake(time + 32_600, cpu, low, high)
            trace.switch(time + 32_610, cpu, low, "R+", high)
            trace.switch(time + 32_700, cpu, high, "S", low, SLEEP)
        trace.switch(time + 32_710, cpu, low, "S", IDLE, SLEEP)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ms", type=int, default=1000, help="the trace's length")
    parser.add_argument("--first-tid", type=int, default=100)
    parser.add_argument("--inversion", choices=["plain", "inherit"])
    parser.add_argument("--lose", type=int, help="events to report as lost, half way")
    parser.add_argument("--marker")
    parser.add_argument("threads", nargs="*", metavar="PERIOD_US:LATENCY_US:NAME", help="each has a CPU")
    options = parser.parse_args()

    trace, length = Trace(), options.ms * 1000
    for cpu, plan in enumerate(options.threads):
        period, latency, name = plan.split(":", 2)
        periodic(trace, cpu, Thread(name, options.first_tid + cpu, 120), length, int(period), int(latency))
    if options.inversion:
        cpu = len(options.threads)
        inversion(trace, cpu, options.first_tid + cpu, length, options.inversion == "inherit")
    if options.lose:
        trace.lines.append((length // 2 - 1, f"CPU:0 [LOST {options.lose} EVENTS]"))
    trace.add(length, 0, IDLE, f"tracing_mark_write: {options.marker or 'end'}")
    trace.lines.sort(key=lambda line: line[0])
    text = "# tracer: nop\n" + "".join(f"{line}\n" for _, line in trace.lines)
    sys.stdout.buffer.write(text.encode(errors="surrogateescape"))


if __name__ == "__main__":
    main()
