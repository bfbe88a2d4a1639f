"""churn.py KIND DIRECTORY: builds a recording of ever new names, ids or threads, which lasts 240 seconds."""

from recorded import *

APP = Thread("app", 10)
NAMES = [f"/{number:0900}" for number in range(7000)]


def running(*threads):
    trace = Recording()
    for cpu, thread in enumerate(threads):
        trace.run(0, thread, cpu)
    return trace


def sync_file(trace, ms, thread, path, took=0.5):
    trace.open(ms, thread, 3, path)
    trace.call(ms, ms + took + 0.01, thread, "fsync")
    trace.block(ms, thread, DISK)
    trace.resume(ms + took, thread)


def times(count):
    """Spread over 240 seconds."""
    return (1 + 240000 * number // count for number in range(count))


def spans(trace):
    """A thread's history holds thousands of spans, and has to be full long before half of the time."""
    for number, ms in enumerate(times(40000)):
        trace.span(ms, ms + 0.5, APP, f"/{number:0200}")


def files(trace):
    for ms, name in zip(times(len(NAMES)), NAMES):
        sync_file(trace, ms, APP, name)
        trace.write(ms + 1, APP, 3)


def cgroups(trace):
    for ms, name in zip(times(len(NAMES)), NAMES):
        trace.fire(ms, APP, "cgroup_attach_task", dst_root=0, pid=APP.tid, dst_path=name)
        trace.fire(ms, APP, "cgroup_freeze", path=name)
    trace.wake(0, APP)


def unseen_exits(trace, count=24000):
    """The threads are woken here, and run and end on a CPU that is not recorded."""
    trace.header.append(note("cpus", "0-7", "0-3"))
    for number in range(count):
        trace.wake(1 + 10 * number, Thread("short", 1000 + number), APP, name="sched_wakeup_new")


def thread_ids(trace):
    for number, ms in enumerate(times(4000)):
        short = Thread("short", 1000 + 200 * number)
        trace.create(ms, short, APP)
        trace.run(ms + 1, short, 1)
        trace.sleep(ms + 2, short, state="Z")


def set_timer(trace, ms, thread, address, due, clock_ns=0):
    expires = nanoseconds(due) + clock_ns
    trace.fire(ms, thread, "hrtimer_start", hrtimer=address, expires=expires, softexpires=expires)


def timers(trace):
    """Most are cancelled, which leaves no event. One on each clock is set for long, and fires 30 s late."""
    clocks = (0, 1700000000 * 10**9 - nanoseconds(-1))
    for number, ms in enumerate(times(90000)):
        set_timer(trace, ms, APP, 1000 + number, ms + 100, clocks[number % 2])
    for number, clock_ns in enumerate(clocks):
        sleeper, fired = Thread("sleeper", 20 + number), 230000 + 10 * number
        trace.run(number, sleeper, 1)
        set_timer(trace, number, sleeper, number + 1, fired - 30000, clock_ns)
        trace.sleep(number, sleeper)
        trace.interrupt_event(fired, 1, f"hrtimer_expire_entry: hrtimer={number + 1} now={nanoseconds(fired) + clock_ns}")
        trace.resume(fired, sleeper, cpu=1)
        trace.sleep(fired + 1, sleeper)


def inodes(trace):
    """Most are never written back. One is after 100 s, and goes on being so."""
    flusher, disk = Thread("kworker/u4:1", 9), {"dev": 8 << 20, "nr_sector": 8, "rwbs": "W"}

    trace.known[flusher.tid] = note("task", flusher.tid, flusher.tid, flusher.name, 1, "R")
    trace.run(0, flusher, 1)
    for number, ms in enumerate(times(70000)):
        trace.fire(ms, APP, "writeback_dirty_inode", name="8:0", ino=1 + number)
    for ms in (100000, 200000):
        trace.fire(ms, flusher, "writeback_single_inode_start", name="8:0", ino=1)
        for step, event in enumerate(("block_getrq", "block_rq_issue", "block_rq_complete")):
            trace.fire(ms + step, flusher, event, sector=ms, **disk)


def lost_unlocks(trace):
    for number, ms in enumerate(times(6000)):
        child = Thread("child", 1000 + number)
        trace.create(ms, child, APP)
        trace.run(ms + 1, child, 1)
        for inode in range(10):
            trace.lock_file(ms + 2, child, inode=10 * number + inode)
        trace.exit(ms + 3, child)


def listeners(trace):
    for number, ms in enumerate(times(1000)):
        trace.scan(ms, ("socket_queues", 0),
                   *(("listen_drops", APP.tid, ":80", 0, 120 * number + i, 0) for i in range(120)))
        trace.write(ms, APP, 1)


def holes(trace):
    """Each thread leaves a timer, whose small block lies between those of the tasks."""
    for number, ms in enumerate(times(10000)):
        short = Thread("short", 1000 + number)
        trace.create(ms, short, APP)
        trace.run(ms + 1, short, 1)
        set_timer(trace, ms + 1, short, short.tid, 10**6)
        trace.exit(ms + 2, short)


def forks(trace):
    """Each child changes its copy of a large table of descriptors."""
    for fd in range(3, 19003):
        trace.file(APP, fd, f"/{fd}")
    for number, ms in enumerate(times(1200)):
        child = Thread("child", 1000 + number)
        trace.create(ms, child, APP)
        trace.run(ms + 1, child, 1)
        trace.call(ms + 2, ms + 2, child, "close")
        trace.exit(ms + 3, child)


if __name__ == "__main__":
    recording = running(APP)
    globals()[sys.argv[1]](recording)
    recording.build(sys.argv[2])
