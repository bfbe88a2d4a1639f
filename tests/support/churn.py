"""churn.py KIND DIRECTORY: builds a recording of ever new names or threads, which lasts 240 seconds."""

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
