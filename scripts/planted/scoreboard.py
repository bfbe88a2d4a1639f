"""Scores each kept run, and prints the totals."""

import contextlib
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from . import breakdowns, verdicts
from .report import NoReport, Report, Result, ms
from .truth import Truth

COLUMNS = "{:28} {:12} {:>9}  {:12} {}"
# For each kind of case: its line of the totals, the result that passes, and the percent needed.
TOTALS = {
    "incident": ("Incidents right", "right", 90),
    "control": ("Controls silent", "silent", 100),
    "requests": ("Request logs matched", "agrees", 100),
    "command": ("Commands right", "right", 90),
    "advice": ("Predicted savings that hold", "holds", 90),
}


class Scoreboard:
    def __init__(self, lrec: Path, show: bool) -> None:
        self.lrec, self.show = lrec, show
        self.kinds: Counter[str] = Counter()
        self.passed: Counter[str] = Counter()
        self.not_planted = self.shed = 0

    def score(self, directory: Path) -> None:
        truth, summary = Truth.load(directory), Report(self.lrec, directory / "recording")
        step, name = truth.step, directory.name
        if truth.failure:
            self.not_planted += 1
            self._count(truth.kind, name, truth, lambda: Result("NOT PLANTED", truth.failure))
            return
        if not step:
            self._count(truth.kind, name, truth, lambda: verdicts.judge(summary, truth))
            with contextlib.suppress(NoReport):
                self.shed += summary.detail_share < 1
        else:
            self._count(truth.kind, name, truth, lambda: breakdowns.judge(summary, step))
            if step.fixed_s:
                self._count("advice", "  fixed", truth, lambda: breakdowns.advice(summary, step))
        if self.show:
            with contextlib.suppress(NoReport):
                print(f"\n{summary.text}")

    def _count(self, kind: str, name: str, truth: Truth, judge: Callable[[], Result]) -> None:
        try:
            result = judge()
        except NoReport as error:
            result = Result("NO REPORT", str(error))
        if not self.kinds:
            print(COLUMNS.format("Case", "Setting", "Truth", "Result", "lrec's first verdict"))
        self.kinds[kind] += 1
        self.passed[kind] += result.outcome == TOTALS[kind][1]
        print(COLUMNS.format(name, truth.setting, ms(truth.slowest_ns), result.outcome,
                             result.detail).rstrip(), flush=True)

    def finish(self) -> bool:
        """Prints the totals, and tells whether they pass."""
        print()
        for kind, (title, _, _) in TOTALS.items():
            if self.kinds[kind]:
                print(f"{title}: {self.passed[kind]} of {self.kinds[kind]}")
        if self.shed:
            print(f"Servers recorded with detail for only a part of the time: {self.shed}")
        print(f"Not planted: {self.not_planted}")
        return all(100 * self.passed[kind] >= percent * self.kinds[kind]
                   for kind, (_, _, percent) in TOTALS.items())
