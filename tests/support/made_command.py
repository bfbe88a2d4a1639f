"""Made-up recordings of a command. Each thread keeps to one of four CPUs."""

import json
from dataclasses import replace

from recorded import CALLS, MUTEX, Recording, nanoseconds, note, pid_of
from scenario import TIMER, Thread, same

CALLS.update(pipe2=293, newfstatat=262, pselect6=270)
CHILD, TERMINAL = "do_wait", "n_tty_read"
ENOENT = -2


class Command(Recording):
    """Its first process, `main`, makes its exec at 0 ms on CPU 0."""

    def __init__(self, name, line=None):
        self.main = Thread(name, 100)
        super().__init__(self.main)
        self.header.append(note("command", line or name))
        self.cpus, self.tids = {100: 0}, iter(range(101, 1 << 22))
        self.run(0, self.main)
        self.exec(0, self.main)

    def _stack(self, cpu, functions):
        """Here a sleep's stack may have several functions, with spaces between them."""
        super()._stack(cpu, " ".join(functions).split())

    def exec(self, ms, thread):
        self.event(ms, thread, f"task_rename: pid={thread.tid} oldcomm=old newcomm={thread.name}")
        self.event(ms, thread, f"sched_process_exec: pid={thread.tid} old_pid={thread.tid}")

    def spawn(self, ms, name, by, cpu, title=None):
        child = Thread(name, next(self.tids))
        self.cpus[child.tid] = cpu
        self.create(ms, replace(child, name=by.name), by)
        self.run(ms, child, cpu)
        self.exec(ms, child)
        if title:
            self.scan(ms + 1, ("process", child.tid, pid_of(by), "", 1, title))
        return child

    def thread(self, ms, by, cpu):
        thread = Thread(by.name, next(self.tids), pid=pid_of(by))
        self.cpus[thread.tid] = cpu
        self.create(ms, thread, by)
        self.run(ms, thread, cpu)
        return thread

    def stranger(self, name, cpu):
        """A running thread that is no part of the command."""
        thread = Thread(name, next(self.tids))
        self.cpus[thread.tid] = cpu
        self.run(0, thread, cpu)
        return thread

    def go_on(self, ms, thread, by=None):
        self.resume(ms, thread, by, self.cpus[thread.tid])

    def wait(self, start, end, thread, stack, by=None):
        self.sleep(start, thread, stack)
        self.go_on(end, thread, by)

    def nap(self, start, end, thread):
        self.wait(start, end, thread, TIMER)

    def reap(self, start, end, parent, child, stack=CHILD):
        """PARENT waits from START, and CHILD exits at END."""
        self.sleep(start, parent, stack)
        self.event(end, child, f"sched_process_exit: comm={child.name} pid={child.tid} prio=120")
        self.go_on(end, parent, child)
        self.sleep(end, child, state="Z")

    def lock_wait(self, start, end, thread, by=None, address=0x7f00, kind=MUTEX):
        self.futex_wait(start, end, thread, kind, address, by=by, cpu=self.cpus[thread.tid])

    def pipe(self, ms, thread):
        """Its descriptors are 3 and 4."""
        for fd in range(3):
            self.file(thread, fd, "/dev/pts/0")
        self.call(ms, ms, thread, "pipe2", fds=0, flags=0)

    def interrupt(self, ms, *threads):
        """Ctrl-C, which the recorder notices a little later."""
        sender = self.stranger("kill", 3)
        for thread in threads:
            self.go_on(ms, thread, sender)
            self.exit(ms + 1, thread)
        self.notes.append(note("interrupted", nanoseconds(ms + 0.5), 2))

    def rows(self, *options):
        document = json.loads(self.output("breakdown", "--format", "json", *options))
        rows = [row for row in document["tables"]["breakdown"] if row["work"] == "command"]
        same(round(sum(row["share"] for row in rows), 3), 1)
        return rows

    def sums(self, *options):
        """The largest first: (program, cause, milliseconds)."""
        found = [(row["comm"], row["cause"], round(row["duration_ns"] / 1e6, 2))
                 for row in self.rows(*options)]
        return [row for row in found if row[2]]

    def first(self, *columns):
        return [self.rows()[0][column] for column in columns]

    def verdict(self):
        return self.output("breakdown")
