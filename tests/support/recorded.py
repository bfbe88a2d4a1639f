"""Made-up recordings, for what text cannot hold: targets, the recorder's scans, and sockets."""

import ipaddress
import itertools
import re
import struct
import tempfile

from scenario import *

CALLS = {"read": 0, "write": 1, "close": 3, "poll": 7, "dup2": 33, "sendfile": 40, "socket": 41, "connect": 42,
         "recvfrom": 45, "fcntl": 72, "fsync": 74, "futex": 202, "epoll_wait": 232, "openat": 257, "accept4": 288}
SYSTEMS = {"sched": "sched", "task": "task", "softirq": "irq", "sys": "raw_syscalls", "sk": "sock", "sock": "sock",
           "inet": "sock", "tcp": "tcp", "posix": "filelock", "flock": "filelock", "signal": "signal",
           "cgroup": "cgroup", "kernel": "ftrace", "print": "ftrace", "path": "lrec_1", "tick": "test",
           "hrtimer": "timer", "cpu": "power", "fib": "fib", "writeback": "writeback", "block": "block",
           "detail": "light", "thread": "light", "call": "light", "request": "light"}
STATES = {"R": 0, "S": 1, "D": 2, "T": 4, "t": 8, "Z": 0x20}
EAGAIN, ETIMEDOUT, ERESTARTSYS = -11, -110, -512
# A futex's operation and value.
MUTEX, TIMED_LOCK, WRITE_LOCKED, CONDITION = (0x80, 2), (0x189, 2), (0x189, 3), (0x189, 0)
SERVER_ADDRESS = "10.0.0.1:80"


@dataclass(frozen=True)
class Socket:
    fd: int
    local: str | None = SERVER_ADDRESS  # a path or None for a Unix socket
    peer: str | None = None
    address: int = 0  # in the kernel

    def is_tcp(self):
        return self.peer is not None

    def fields(self):
        ends = {}
        for letter, end in (("s", self.local), ("d", self.peer)):
            host, port = end.rsplit(":", 1)
            host = host.strip("[]") if "[" in host else f"::ffff:{host}"
            ends |= {f"{letter}port": int(port), f"{letter}addr_v6": ipaddress.IPv6Address(host).packed}
        return {"skaddr": self.address, **ends}


def pid_of(thread):
    return thread.pid or thread.tid


def nanoseconds(ms):
    return ORIGIN_S * 10**9 + round(ms * 1e6)


def note(*fields):
    return "\t".join(str(field).replace("\n", "\\n").replace("\t", "\\t") for field in fields)


class Recording(Trace):
    """A thread that is not introduced is known to have run, in a process with no known parent."""

    def __init__(self, *targets, kernel_has_data_ready=True):
        super().__init__()
        self.header = [note("target", pid_of(target)) for target in targets]
        self.known, self.notes, self.later = {}, [], []
        self.offsets = {}
        self.addresses = itertools.count(0x1000, 0x100)
        self.has_data_ready = kernel_has_data_ready

    def know(self, thread, state="S", parent=None, cgroup="/", title="", is_target=False):
        self.known[thread.tid] = note("task", thread.tid, pid_of(thread), thread.name, 0, state)
        self.notes.append(note("process", pid_of(thread), parent.tid if parent else 1, cgroup, int(is_target), title))

    def scan(self, ms, *notes):
        self.later += [(ms, note("scan", nanoseconds(ms))), *((ms, note(*fields)) for fields in notes)]

    def file(self, thread, fd, path, kind="other"):
        self.notes.append(note("fd", pid_of(thread), fd, path, 0, kind))

    def socket(self, thread, fd, role="in", local=SERVER_ADDRESS, peer="10.0.0.7:5000"):
        """One that is older than the recording. With no ROLE, as 1.0.1 notes it."""
        socket = Socket(fd, local, peer, next(self.addresses))
        self.file(thread, fd, f"socket:[{socket.address}]", "network")
        if role:
            port = local.rsplit(":", 1)[1] if peer else 0
            self.notes.append(note("socket", pid_of(thread), fd, role, local or "", peer or "", port))
        return socket

    def fire(self, ms, thread, name, /, **fields):
        self._at(ms, lambda: self._event(self._cpu_of(thread), name, fields, thread))

    def call(self, start, end, thread, name, result=0, **arguments):
        """START or END is None where the trace lacks it."""
        values = list((arguments or {"fd": 3}).values())
        if start is not None:
            self.fire(start, thread, "sys_enter", id=CALLS[name], args=values + [0] * (6 - len(values)))
        if end is not None:
            self.fire(end, thread, "sys_exit", id=CALLS[name], ret=result)

    def open(self, ms, thread, fd, path):
        self.call(ms, None, thread, "openat", dfd=-100 % 2**64)
        self.fire(ms, thread, "path_openat", path=path)
        self.call(None, ms, thread, "openat", fd)

    def span(self, start, end, thread, name="work"):
        self.fire(start, thread, "print", buf=f"B|{thread.tid}|{name}")
        self.fire(end, thread, "print", buf=f"E|{thread.tid}")

    def futex_wait(self, start, end, thread, kind=MUTEX, address=0x7f00, timeout=0, result=0, by=None, cpu=0):
        """The call and its sleep. Another thread ends it, or else a timer, or nothing if END is None."""
        self.call(start, None, thread, "futex", uaddr=address, op=kind[0], val=kind[1], utime=timeout)
        self.sleep(start, thread, FUTEX)
        if by:
            self.futex_wake(end, by, address)
        if end is not None:
            self.resume(end, thread, by, cpu)
            self.call(None, end, thread, "futex", result)

    def futex_wake(self, ms, thread, address=0x7f00, count=1):
        self.call(ms, ms, thread, "futex", uaddr=address, op=0x81, val=count, utime=0)

    def stack(self, ms, first_line, *frames):
        """A user stack, as a note. A frame is "NAME" in the program, "MODULE:NAME", "jit:NAME" or "kernel:NAME"."""
        if not any("source_note" in line for line in self.header):
            self.header.append(note("source_note", "code", "stacks", "targets", 4000000, 1000000))
        lines = [first_line if isinstance(first_line, str) else note(*first_line)]
        for frame in frames:
            module, name = frame.split(":", 1) if re.match(r"[\w.]+:(?!:)", frame) else ("app", frame)
            offset = f"{self.offsets.setdefault(frame, 16 * len(self.offsets) + 16):x}"
            if module == "kernel":
                lines.append(note("kernel", f"ffff8{offset:0>4}"))
                self.notes.append(note("symbol", f"ffff8{offset:0>4}", 16, name))
            else:
                lines += [note("jit", 10) if module == "jit" else note("module", "", f"/no/such/{module}"), note("frame", offset, name)]
        self.later.append((ms, note("waiting", nanoseconds(ms), "".join(line + "\n" for line in lines))))

    def wait_stack(self, start, end, thread, *frames):
        self.stack(end, ("wait", thread.tid, round((end - start) * 1e6)), *frames)

    def samples(self, start, end, thread, *frames):
        for ms in range(start, end, 4):
            self.stack(ms, ("sample", thread.tid), *frames)

    def lock_file(self, ms, thread, result=0, kind=1, first=0, last=9, inode=7, event="posix_lock_inode", prefix=""):
        """KIND is 0 to share, 1 to exclude and 2 to unlock. A RESULT of 1 means that it has to wait."""
        self.fire(ms, thread, event, i_ino=inode, s_dev=8 << 20, fl_start=first, fl_end=last, ret=result,
                  **{f"{prefix}owner": pid_of(thread), f"{prefix}type": kind, f"{prefix}flags": 1})

    def arrive(self, ms, socket, by=None, wake=None, cpu=0):
        """Data comes from a thread on this machine, or else from the network. It may WAKE a thread on CPU."""
        def step():
            on = self._cpu_of(by) if by else cpu
            flags = "..s1" if socket.is_tcp() or not by else "...."
            if by and socket.is_tcp():
                self._event(on, "softirq_raise", {"vec": 3})
                self._event(on, "softirq_entry", {"vec": 3}, flags=flags)
            if self.has_data_ready:
                self._event(on, "sk_data_ready", {"skaddr": socket.address}, flags=flags)
            elif socket.is_tcp():
                self._event(on, "tcp_probe", {"sock_cookie": socket.address + 1, "data_len": 9}, flags=flags)
            if wake:
                self._event(on, "sched_waking", {"comm": wake.name, "pid": wake.tid, "prio": wake.prio,
                                                 "target_cpu": cpu}, flags=flags)
            if by and socket.is_tcp():
                self._event(on, "softirq_exit", {"vec": 3}, flags=flags)
        self._at(ms, step)
        if wake:
            self.run(ms, wake, cpu)

    def read(self, ms, thread, socket, result=9, entered=False, name="read", flags=0):
        if not entered:
            self.call(ms, None, thread, name, fd=socket.fd, buffer=0, size=99, flags=flags)
        if result > 0 and socket.address and socket.is_tcp():
            self.fire(ms, thread, "tcp_rcv_space_adjust", sock_cookie=socket.address + 1, **socket.fields())
        elif result > 0 and socket.address:
            self.fire(ms, thread, "sock_recv_length", sk=socket.address, family=1)
        self.call(None, ms, thread, name, result)

    def write(self, ms, thread, socket, result=9):
        self.call(ms, ms, thread, "write", result, fd=getattr(socket, "fd", socket))

    def idle(self, ms, thread, name="epoll_wait", fd=4):
        self.call(ms, None, thread, name, fd=fd)
        self.sleep(ms, thread, EPOLL)

    def stir(self, ms, thread, name="epoll_wait"):
        """Returns from the poll, once it is running again."""
        self.call(None, ms, thread, name, 1)

    def receive(self, ms, thread, socket, by=None, cpu=0):
        self.arrive(ms, socket, by, thread, cpu)
        self.stir(ms, thread)
        self.read(ms, thread, socket)

    def answer(self, ms, thread, socket):
        self.write(ms, thread, socket)
        self.idle(ms, thread)

    def serve(self, ms, thread, socket, took=0.1, cpu=0):
        self.receive(ms, thread, socket, cpu=cpu)
        self.answer(ms + took, thread, socket)

    def loop(self, thread, cpu=0):
        self.run(0, thread, cpu)
        self.idle(0, thread)

    def _line(self, cpu, text, flags="....", thread=None):
        name, rest = text.replace(" ==>", "").split(": ", 1)
        fields = dict(pair.split("=", 1) for pair in re.split(r" (?=\w+=)", rest))
        for key, value in fields.items():
            if key == "prev_state":
                fields[key] = STATES[value]
            elif not key.endswith("comm"):
                fields[key] = int(value, 16 if key == "clone_flags" else 10)
        self._event(cpu, name, fields, thread, flags)

    def _stack(self, cpu, functions, thread=None):
        callers = [self.symbols.setdefault(function, 0xffff0000 + 0x100 * len(self.symbols)) for function in functions]
        self._event(cpu, "kernel_stack", {"size": len(callers), "caller": [caller + 1 for caller in callers]},
                    thread)

    def _event(self, cpu, name, fields, thread=None, flags="...."):
        thread = thread or self.current.get(cpu, IDLE)
        if thread.tid and thread.tid not in self.born:
            self.known.setdefault(thread.tid, note("task", thread.tid, pid_of(thread), thread.name, 0, "R"))
        if name == "task_newtask":
            self.born.add(fields["pid"])
        payload, declared = b"", ""
        for key, value in fields.items():
            if isinstance(value, int):
                kind, data = f"long {key}", struct.pack("<q", value)
            elif isinstance(value, list):
                kind, data = f"unsigned long {key}[{len(value)}]", struct.pack(f"<{len(value)}Q", *value)
            elif isinstance(value, bytes):
                kind, data = f"__u8 {key}[{len(value)}]", value
            else:
                data = value.encode().ljust(16 if key.endswith("comm") else 128, b"\0")
                kind = f"char {key}[{len(data)}]"
            declared += f"\tfield:{kind};\toffset:{8 + len(payload)};\tsize:{len(data)};\tsigned:{int(kind[0] == 'l')};\n"
            payload += data
        number = self.formats.setdefault((name, declared), 10 + len(self.formats))
        common = struct.pack("<HBBi", number, 8 * ("h" in flags) | 16 * ("s" in flags), 0, thread.tid)
        # Of events at one time, a reader takes those of the lower CPU first.
        self.latest = (max(nanoseconds(self.now), self.latest[0] + (cpu < self.latest[1])), cpu)
        self.lines.append(f"{cpu} {self.latest[0]} {(common + payload).hex()}")

    def lose(self, ms, cpu):
        self._at(ms, lambda: self.lines.append(f"{cpu} {nanoseconds(ms)} "))

    def build(self, directory):
        self.formats = {("sys_exit", ""): 9}  # as the locks and net profiles always have calls
        self.symbols, self.born, self.latest = {}, set(), (0, 0)
        events = self.text()
        common = ("\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
                  "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n")
        header = self.header + [
            note("format", SYSTEMS[name.split("_")[0]], f'name: {name}\nID: {number}\nformat:\n{common}{declared}\nprint fmt: ""\n')
            for (name, declared), number in self.formats.items()]
        notes = [note("scan", nanoseconds(-1)), *self.known.values(), *self.notes,
                 *(note("symbol", f"{address:x}", 16, name) for name, address in self.symbols.items()),
                 *(text for _, text in sorted(self.later, key=lambda timed: timed[0]))]
        end = max(ms for ms, _ in self.steps + self.later)
        subprocess.run([BUILD / "tests/tools/build_recording", directory, "4", str(nanoseconds(-1)), str(max(nanoseconds(end), self.latest[0]))],
                       input="\n".join([*header, "", *notes, "", events]), text=True, check=True)

    def analyze(self, *arguments):
        with tempfile.TemporaryDirectory() as directory:
            self.build(directory)
            result = subprocess.run([BUILD / "lrec-analyze", *arguments, directory],
                                    capture_output=True, text=True, check=False, timeout=60)
        result.stdout = re.sub(r'(?<=_ns":)\d+', lambda ns: str(round(int(ns[0]), -2)), result.stdout)
        return result

    def requests(self, *options):
        document = json.loads(self.output("requests", "--log", "--format", "json", *options))
        return [((row["start_ns"] - nanoseconds(0)) / 1e6, row["duration_ns"] / 1e6, row["direction"])
                for row in document["tables"]["requests"]]


SERVER = Thread("server", 10)


def warm_server(server=SERVER, count=20, took=0.1, every=1, **options):
    """An event loop on CPU 0 that has answered COUNT requests, one EVERY so often from 1 ms on, and idles."""
    trace = Recording(server, **options)
    socket = trace.socket(server, 5)
    trace.loop(server)
    for number in range(count):
        trace.serve(1 + number * every, server, socket, took)
    return trace, socket
