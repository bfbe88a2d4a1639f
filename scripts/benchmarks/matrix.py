"""Every report, format, export and SQL table, on a small and a large input of each kind."""

import re
import resource
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

from . import inputs
from .measure import Bench, lrec_events, run

LISTING_FORMATS = ("text", "json", "jsonl", "csv")
EXPORTS = ("trace.dat", "perfetto", "ftrace", "folded", "pprof", "sqlite", "clickhouse")
WORST_SHOWN = 30
MOST_GROWTH = 12


@dataclass(frozen=True)
class Cell:
    command: str
    kind: str
    seconds: float
    ratio: float  # to `summary`
    growth: float  # for ten times the events
    megabytes: float


def commands() -> list[str]:
    """They come from the program's own lists, so that a new report or table is in the matrix."""
    usage = run("lrec analyze --help").partition("  export ")[0]
    reports = re.findall(r"^  (\w+) ", usage, re.MULTILINE)
    tables = re.findall(r"CREATE TABLE .*\.(\w+)", run("lrec analyze sql --clickhouse-schema"))
    found = [f"export --to {name}" for name in EXPORTS] + ["diff {input}"]
    for report in reports:
        has_log = "--log " in run(f"lrec analyze {report} --help")
        whole = f"{report}{' --log' * has_log} --limit 0"
        found += [report, f"{report} --format html"]
        found += [f"{whole} --format {name}" for name in LISTING_FORMATS]
    return found + [f"sql 'SELECT count(*) FROM {table}'" for table in tables]


def cost(command: str, path: str) -> tuple[float, float] | None:
    """Seconds of CPU and megabytes written. None if the input lacks the events for it."""
    run("rm -rf cell")
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    words = shlex.split(f"lrec analyze {command.format(input=path)} -o cell {path}")
    result = subprocess.run(words, capture_output=True, text=True, check=False)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if result.returncode == 1:
        return None
    if result.returncode:
        raise RuntimeError(f"{command} {path}: {result.stderr}")
    return (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime,
            int(run("du -sb cell").split()[0]) / 1e6 if Path("cell").exists() else 0)


def least_cost(command: str, path: str, rounds: int) -> tuple[float, float] | None:
    return min(filter(None, (cost(command, path) for _ in range(rounds))), default=None)


def measure(kind: str, small: str, large: str, chosen: list[str], rounds: int) -> list[Cell]:
    summary = least_cost("summary", large, 3)
    assert summary
    times_the_events = lrec_events(large) / lrec_events(small)
    cells = []
    for command in chosen:
        # Noise only adds time, so more rounds are spent on the cells that seem to grow too fast.
        for times in (1, rounds):
            few, many = least_cost(command, small, times), least_cost(command, large, times)
            if not (few and many):
                break
            growth = many[0] / few[0] * 10 / times_the_events
            if growth <= MOST_GROWTH or times == rounds:
                cells.append(Cell(command, kind, many[0], many[0] / summary[0], growth, many[1]))
                break
    return cells


def show(cells: list[Cell]) -> None:
    print("\n| Command | Input | CPU, s | Times `summary` | MB written | Growth |\n"
          "|---|---|---|---|---|---|")
    for rank, cell in enumerate(sorted(cells, key=lambda cell: -cell.ratio)):
        if rank < WORST_SHOWN or cell.growth > MOST_GROWTH:
            print(f"| `{cell.command}` | {cell.kind} | {cell.seconds:.2f} | {cell.ratio:.1f} "
                  f"| {cell.megabytes:.1f} | {cell.growth:.1f} |")
    growths = [cell.growth for cell in cells]
    print(f"\nOf {len(cells)} cells, {sum(growth > MOST_GROWTH for growth in growths)} grow by "
          f"over {MOST_GROWTH} times for ten times the events. The most is {max(growths):.1f}.")


def matrix(bench: Bench) -> None:
    pairs = {
        "server": (inputs.saturated_redis(0.4), inputs.saturated_redis(4)),
        "build": (inputs.builds(bench, 1), inputs.builds(bench, 10)),
        "phone": (inputs.phone(bench, 1), inputs.phone(bench, 10)),
    }
    show([cell for kind, (small, large) in pairs.items() if small and large
          for cell in measure(kind, small, large, commands(), bench.rounds)])
