"""Shell scripts, pipelines and the usual tools."""

import os
import random
import subprocess
import time

from ..catalog import case
from ..stage import Stage, program
from ..stopwatch import CPU_TIME, SENDER, Stopwatch
from ..truth import Step, about


def script(stage: Stage, name: str, *lines: str) -> Stopwatch:
    watch = Stopwatch(stage)
    watch.write(name, "\n".join(["#!/bin/bash", CPU_TIME, *lines]))
    (stage.directory / name).chmod(0o755)
    return watch


def elapsed(command: str) -> str:
    """Notes how long it took, rather than its CPU time."""
    return f"TIMEFORMAT=%3R; {{ time {command}; }} 2>>clock"


def noise(stage: Stage, name: str, size: int) -> None:
    (stage.directory / name).write_text(random.Random(1).randbytes(size // 2).hex())


@case("command")
def shell_hidden_sleep(stage: Stage) -> Step:
    """A script calls another, which sleeps."""
    script(stage, "wait-for-db.sh", elapsed('sleep "$1"'))
    watch = script(stage, "deploy.sh", "seq 400000 | sort -r >list", './wait-for-db.sh "$1"',
                   "gzip -c list >list.gz")
    run = watch.run("./deploy.sh 1.3")
    return Step(run.seconds, ["sleep"], ["sleep"], sum(watch.read()), summary=["wait-for-db.sh"],
                fixed_s=watch.rerun("./deploy.sh 0"))


@case("command")
def shell_retry_loop(stage: Stage) -> Step:
    """A script tries a closed port 24 times, and sleeps 50 ms after each."""
    watch = script(stage, "retry.sh", "for _ in {1..24}; do",
                   f"curl -s --noproxy '*' http://127.0.0.1:{stage.port()}/ && break",
                   elapsed("sleep 0.05"), "done")
    run = watch.run("./retry.sh")
    return Step(run.seconds, ["sleep"], ["sleep"], sum(watch.read()), at_least_s=24 * 0.05,
                summary=["retry.sh"], count=(24, 24))


@case("command")
def shell_tiny_processes(stage: Stage) -> Step:
    """A loop runs basename 2,000 times."""
    watch = Stopwatch(stage)
    watch.write("rename.sh", '#!/bin/sh\nfor n in $(seq 2000); do basename "/photos/$n.jpg"; done'
                             " >names\ntimes >times")
    (stage.directory / "rename.sh").chmod(0o755)
    run = watch.run("./rename.sh")
    # The last line has the children's user and system time, as in 0m0.41s.
    children = (stage.directory / "times").read_text().split()[-2:]
    return Step(run.seconds, ["basename"], ["busy"], sum(float(word[2:-1]) for word in children),
                summary=["rename.sh"], count=about(2000))


@case("command")
def pipeline_middle(stage: Stage) -> Step:
    """xz limits a pipeline. The stage before it waits to write, and the one after it to read."""
    noise(stage, "dump", 2_200_000)
    watch = script(stage, "backup.sh", 'cat dump | { time "$@"; } 2>>clock | sha256sum')
    run = watch.run("./backup.sh xz -T1")
    return Step(run.seconds, ["xz"], ["busy"], sum(watch.read()))


@case("command")
def pipeline_first(stage: Stage) -> Step:
    """A slow producer feeds tr and sort, and sort ends last."""
    watch = script(stage, "report.sh", 'python3 export.py "$1" | tr a-z A-Z | sort | uniq -c')
    watch.copy("export.py")
    run = watch.run("./report.sh 1.2")
    return Step(run.seconds, ["python3"], ["busy"], sum(watch.read()),
                fixed_s=watch.rerun("./report.sh 0"))


@case("command")
def shell_file_lock(stage: Stage) -> Step:
    """A job waits for a lock file that another run holds."""
    watch = script(stage, "job.sh", "touch waiting", elapsed("flock job.lock true"),
                   "seq 300000 | sort -r >list")
    script(stage, "other.sh", "until [ -e waiting ]; do sleep 0.05; done", "sleep 1.2")
    stage.start("flock job.lock ./other.sh")
    time.sleep(0.1)
    run = watch.run("./job.sh")
    return Step(run.seconds, ["flock"], ["lock"], sum(watch.read()),
                fixed_s=watch.rerun("./job.sh"))


@case("command")
def shell_slow_reader(stage: Stage) -> Step:
    """Its output goes to a pipe that a process outside the command reads slowly."""
    watch = script(stage, "list.sh", elapsed("seq 200000"))
    watch.copy("trickle.py")
    reader = stage.start("python3 trickle.py", stdin=subprocess.PIPE)
    run = watch.run("./list.sh", stdout=reader.stdin)
    return Step(run.seconds, ["seq"], ["backpressure"], sum(watch.read()))


@case("command")
def shell_crowded_out(stage: Stage) -> Step:
    """gzip runs at nice 5, on a CPU that a batch job uses too."""
    pinned = f"taskset -c {max(os.sched_getaffinity(0))}"
    noise(stage, "dump", 7_000_000)
    watch = script(stage, "pack.sh", "{ time gzip -k dump; } 2>>clock")
    stage.start(f"{pinned} {program('hog.py')} 5")
    run = watch.run(f"{pinned} nice -n 5 ./pack.sh")
    return Step(run.seconds, ["gzip"], ["preempted"], run.seconds - sum(watch.read()))


@case("command")
def shell_hidden_prompt(stage: Stage) -> Step:
    """rm asks a question that nobody sees, and waits for the terminal until Ctrl-C."""
    watch = script(stage, "clean.sh", "touch stale", "echo $EPOCHREALTIME >clock",
                   "rm -i stale 2>/dev/null")
    _, terminal = (stage.resources.enter_context(os.fdopen(end)) for end in os.openpty())
    run = watch.run("./clean.sh", interrupt_s=1.3, stdin=terminal)
    return Step(run.seconds, ["rm"], ["input"], run.ended - watch.read()[0],
                summary=["terminal"], never=[SENDER])
