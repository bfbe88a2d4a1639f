"""What `lrec why` costs around a command."""

import json
import shlex
import shutil
import subprocess
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from .inputs import compile_command, many_processes_command
from .measure import Bench, row, run, timed


def under_why(command: str, output: str = "why.data") -> dict[str, float]:
    """In seconds. A command that is clocked() gives its own time too."""
    shutil.rmtree(output, ignore_errors=True)
    start = time.time()
    with subprocess.Popen(shlex.split(f"lrec why -o {output} -- {command}"), text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE) as why:
        assert why.stderr
        headline = next((line for line in why.stderr if " took " in line), None)
        told = time.time()
        clock = [float(word) for word in why.communicate()[0].split()]
    if why.returncode or not headline:
        raise RuntimeError(f"no verdict on: {command}")
    figures = {"verdict": told - start, "exit": time.time() - start}
    return figures | {"own": clock[1] - clock[0], "after": told - clock[1]} if clock else figures


def clocked(command: str) -> str:
    return f"bash -c 'echo $EPOCHREALTIME; {command}; echo $EPOCHREALTIME'"


def alone(command: str) -> dict[str, float]:
    start, end = map(float, run(command).split())
    return {"own": end - start}


def around_nothing(bench: Bench) -> None:
    got = replace(bench, rounds=3 * bench.rounds).in_turns(why=partial(under_why, "true"))
    row("`lrec why -- true`, s to the verdict", got["why.verdict"], "to its exit", got["why.exit"])


def around_a_build(bench: Bench) -> None:
    command = clocked(compile_command(bench, "lrec", "lrec-analyze"))
    got = bench.in_turns(alone=partial(alone, command), why=partial(under_why, command))
    row("a build of lrec under `lrec why`, s", got["why.own"], "alone", got["alone.own"])
    row("from its end to the verdict, s", got["why.after"])


def explain_processes(bench: Bench, kind: str, name: str) -> None:
    rows = json.loads(run(f"lrec analyze breakdown --format json {name}"))["tables"]["breakdown"]
    row(f"% of the critical path of 100,000 {kind} processes that is `unknown`",
        [100 * sum(part["share"] for part in rows if part["cause"] == "unknown")])
    got = bench.in_turns(summary=partial(timed, f"lrec analyze summary {name}"))
    row("`summary` of them, MiB", got["summary.MiB"])


def on_a_generated_build(bench: Bench) -> None:
    name = "generated-100000"
    if not Path(name).exists():
        run(f"env LREC_BUILD={Path(run('which lrec')).parent} python3 -B "
            f"{bench.root}/tests/support/made_build.py {name} 100000")
    explain_processes(bench, "generated", name)


def around_many_processes(bench: Bench) -> None:
    name = "processes-100000"
    if not Path(name).exists():
        after = under_why(clocked(many_processes_command(100_000)), name)["after"]
        row("from the end of 100,000 real processes to the verdict, s", [after])
    explain_processes(bench, "real", name)
