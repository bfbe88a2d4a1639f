"""Made-up traces for the tests of `explain`, and a runner that speaks TAP. Times are milliseconds."""

import json
import os
import subprocess
import sys
import traceback
from dataclasses import dataclass
from pathlib import Path

BUILD = Path(os.environ.get("LREC_BUILD", Path(__file__).resolve().parents[2] / "build"))
ORIGIN_S = 100
MIB = 1 << 20

# The innermost function of a sleep's stack.
FUTEX, PI_FUTEX, KERNEL_MUTEX = "futex_wait", "futex_lock_pi", "__mutex_lock"
DISK, SWAP, TIMER = "io_schedule", "do_swap_page", "do_nanosleep"
PIPE, EPOLL, SOCKET = "pipe_read", "ep_poll", "tcp_recvmsg"
FULL_PIPE, FULL_SOCKET, FILE_LOCK = "pipe_write", "sk_stream_wait_memory", "fcntl_setlk"


@dataclass(frozen=True)
class Thread:
    name: str
    tid: int
    prio: int = 120
    pid: int | None = 0  # 0 for a process of its own, None for a trace that does not say


IDLE = Thread("<idle>", 0, pid=None)


def real_time(priority):
    return 99 - priority


class Trace:
    """Steps may be given in any order. Those at one time happen in the order given."""

    def __init__(self):
        self.steps = []

    def _at(self, ms, step):
        self.steps.append((ms, step))

    def _cpu_of(self, thread):
        return next(cpu for cpu, current in self.current.items() if current.tid == thread.tid)

    def _line(self, cpu, text, flags="....", thread=None):
        thread = thread or self.current.get(cpu, IDLE)
        pid = "-------" if thread.pid is None else f"{thread.pid or thread.tid:7}"
        seconds, ns = divmod(ORIGIN_S * 10**9 + round(self.now * 1e6), 10**9)
        self.lines.append(f"{thread.name:>16}-{thread.tid} ({pid}) [{cpu:03}] {flags} "
                          f"{seconds}.{ns:09}: {text}")

    def _switch(self, cpu, state, to, stack=None):
        prev = self.current.get(cpu, IDLE)
        self._line(cpu, f"sched_switch: prev_comm={prev.name} prev_pid={prev.tid} "
                        f"prev_prio={prev.prio} prev_state={state} ==> next_comm={to.name} "
                        f"next_pid={to.tid} next_prio={to.prio}")
        if stack:
            self._stack(cpu, ("__schedule", "schedule", stack))
        self.current[cpu] = to

    def _stack(self, cpu, functions):
        self._line(cpu, "<stack trace>")
        self.lines += [f" => {function}" for function in functions]

    def running_unseen(self, thread, cpu, ms=-1):
        """It came there without a switch, by default before the trace began."""
        self._at(ms, lambda: self.current.update({cpu: thread}))

    def run(self, ms, thread, cpu=0):
        """Whoever had the CPU stays runnable."""
        self._at(ms, lambda: self._switch(cpu, "R", thread))

    def sleep(self, ms, thread, stack=None, then=IDLE, state="S"):
        self._at(ms, lambda: self._switch(self._cpu_of(thread), state, then, stack))

    def block(self, ms, thread, stack=None, then=IDLE):
        self.sleep(ms, thread, stack, then, "D")

    def exit(self, ms, thread, then=IDLE):
        self.event(ms, thread, f"sched_process_exit: comm={thread.name} pid={thread.tid} prio=120")
        self.sleep(ms, thread, None, then, "Z")

    def wake(self, ms, thread, by=None, cpu=0, flags="d.h3", name="sched_waking"):
        """By a running thread, or else by an interrupt on CPU."""
        text = f"{name}: comm={thread.name} pid={thread.tid} prio={thread.prio} target_cpu={cpu:03}"
        if by:
            self.event(ms, by, text)
        else:
            self.interrupt_event(ms, cpu, text, flags)

    def resume(self, ms, thread, by=None, cpu=0):
        self.wake(ms, thread, by, cpu)
        self.run(ms, thread, cpu)

    def create(self, ms, thread, by):
        self.event(ms, by, f"task_newtask: pid={thread.tid} comm={thread.name} "
                           f"clone_flags={0x10000 if thread.pid else 0:x} oom_score_adj=0")
        self.wake(ms, thread, by, name="sched_wakeup_new")

    def event(self, ms, thread, text):
        self._at(ms, lambda: self._line(self._cpu_of(thread), text, thread=thread))

    def interrupt_event(self, ms, cpu, text, flags="d.h1"):
        self._at(ms, lambda: self._line(cpu, text, flags))

    def irq(self, start, end, name="eth0", cpu=0):
        self.interrupt_event(start, cpu, f"irq_handler_entry: irq=31 name={name}")
        self.interrupt_event(end, cpu, "irq_handler_exit: irq=31 ret=handled")

    def softirq(self, start, end, cpu=0):
        self.interrupt_event(start, cpu, "softirq_entry: vec=3 [action=NET_RX]", "..s1")
        self.interrupt_event(end, cpu, "softirq_exit: vec=3 [action=NET_RX]", "..s1")

    def timer(self, set_at, due, fired, thread, cpu=0, slack=0, clock_ms=0, handler=0, stack=None, flags="d.h1", wakes=True):
        """THREAD sets it, and it wakes that thread. STACK is what the interrupt found; () is user mode."""
        def at(ms):
            return ORIGIN_S * 10**9 + round(ms * 1e6) + clock_ms * 10**6

        if set_at is not None:
            self.event(set_at, thread, f"hrtimer_start: hrtimer={thread.tid} expires={at(due + slack)} softexpires={at(due)}")
        self.interrupt_event(fired, cpu, f"hrtimer_expire_entry: hrtimer={thread.tid} now={at(fired)}", flags)
        if wakes:
            self.wake(fired + handler, thread, cpu=cpu, flags=flags)
        if stack is not None:
            self._at(fired + handler, lambda: self._stack(cpu, ("try_to_wake_up", "asm_sysvec_apic_timer_interrupt", *stack)))
        self.interrupt_event(fired + handler, cpu, f"hrtimer_expire_exit: hrtimer={thread.tid}", flags)

    def call(self, start, end, thread, name, result=0, **arguments):
        """END is None for a call whose exit is not in the trace."""
        listed = ", ".join(f"{key}: {value:x}" for key, value in (arguments or {"fd": 3}).items())
        self.event(start, thread, f"sys_{name}({listed})")
        if end is not None:
            self.event(end, thread, f"sys_{name} -> 0x{result:x}")

    def futex(self, start, end, thread, op=0x80, value=2, timeout=0):
        """By default, as the C library's mutex waits."""
        self.call(start, end, thread, "futex", uaddr=0x7f00, op=op, val=value, utime=timeout)

    def request(self, start, end, thread, size=4096, kind="W", device="8,0"):
        """END is None for one that is still on the device."""
        where, sectors = f"{device} {kind}", f"{len(self.steps) << 20} + {size // 512}"
        self.event(start, thread, f"block_getrq: {where} {sectors} [{thread.name}]")
        self.event(start, thread, f"block_rq_issue: {where} {size} () {sectors} [{thread.name}]")
        if end is not None:
            self.interrupt_event(end, 0, f"block_rq_complete: {where} () {sectors} [0]")

    def span(self, start, end, thread, name="work"):
        self.event(start, thread, f"tracing_mark_write: B|{thread.tid}|{name}")
        self.event(end, thread, f"tracing_mark_write: E|{thread.tid}")

    def lose(self, ms, cpu):
        """Events are missing between this CPU's previous one and its next."""
        self._at(ms, lambda: self.lines.append(f"CPU:{cpu} [LOST 5 EVENTS]"))

    def end(self, ms, cpu=0):
        self._at(ms, lambda: self._line(cpu, "tick: n=1"))

    def text(self):
        self.lines, self.current = [], {}
        for self.now, step in sorted(self.steps, key=lambda timed: timed[0]):
            step()
        return "\n".join(self.lines) + "\n"

    def analyze(self, *arguments):
        return subprocess.run([BUILD / "lrec-analyze", *arguments, "-"], input=self.text(),
                              capture_output=True, text=True, check=False, timeout=60)

    def output(self, *arguments):
        result = self.analyze(*arguments)
        same(result.returncode, 0, result.stderr)
        return result.stdout

    def explain(self, *options):
        return Report(json.loads(self.output("explain", "--format", "json", *options)))

    def told(self, *options):
        return self.output("explain", *options)


class Report:
    def __init__(self, document):
        self.document, self.tables = document, document["tables"]
        self.stalls = self.tables["stalls"]
        self.verdicts = [(row["comm"], row["duration_ns"] / 1e6, row["cause"], row["culprit_comm"])
                         for row in self.stalls]
        self.path = [(row["comm"], row["state"], row["duration_ns"] / 1e6, row["detail"])
                     for row in self.tables["segments"] if row["rank"] == 1]

    def first(self, *columns):
        return [self.stalls[0][column] for column in columns]

    def words(self):
        return self.first("verdict", "evidence", "next_step")


def same(got, expected, context=""):
    assert got == expected, f"{context}\nexpected: {expected}\n     got: {got}"


def has(text, part):
    assert part in text, f"\nexpected: {part}\n      in: {text}"


def lacks(text, part):
    assert part not in text, f"\nunexpected: {part}\n        in: {text}"


TESTS = []


def test(function):
    TESTS.append(function)
    return function


def main():
    assert Path(sys.argv[0]).read_text().endswith("\nmain()\n"), "tests after main() would never run"
    print(f"1..{len(TESTS)}")
    failures = 0
    for number, function in enumerate(TESTS, 1):
        name = function.__name__.replace("_", " ")
        try:
            function()
            print(f"ok {number} - {name}")
        except Exception:
            failures += 1
            print(f"not ok {number} - {name}")
            print("\n".join(f"# {line}" for line in traceback.format_exc().splitlines()))
    sys.exit(failures > 0)
