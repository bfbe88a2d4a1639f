"""What lrec says of a recording, and the pieces that scores are made from."""

import json
import re
import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

Row = dict[str, Any]
UNITS_S = {"us": 1e-6, "ms": 1e-3, "s": 1}


class NoReport(Exception):
    pass


@dataclass(frozen=True)
class Result:
    outcome: str
    detail: str = ""

    @staticmethod
    def of(checks: dict[str, bool], detail: str, good: str = "right") -> "Result":
        wrong = [name for name, holds in checks.items() if not holds]
        if wrong:
            return Result("WRONG", f"{detail} [wrong {', '.join(wrong)}]".lstrip())
        return Result(good, detail)


class Report:
    def __init__(self, lrec: Path, recording: Path, *arguments: str) -> None:
        self.lrec, self.recording, self.arguments = lrec, recording, arguments

    def _analyze(self, *options: str) -> str:
        done = subprocess.run([self.lrec, "analyze", *self.arguments, *options, self.recording],
                              capture_output=True, text=True, check=False)
        if done.returncode:
            raise NoReport(done.stderr.partition("\n")[0] or f"status {done.returncode}")
        return done.stdout

    @cached_property
    def text(self) -> str:
        """Without the recording's path, which has the case's name."""
        return self._analyze().replace(str(self.recording), "RECORDING")

    @cached_property
    def _document(self) -> Row:
        try:
            return dict(json.loads(self._analyze("--format", "json")))
        except ValueError as error:
            raise NoReport("no JSON") from error

    @property
    def outcome(self) -> str:
        return str(self._document.get("outcome", ""))

    @property
    def detail_share(self) -> float:
        return float(self._document["quality"].get("detail_share", 1))

    def rows(self, table: str, **values: object) -> list[Row]:
        """Those that have these values, by rank."""
        rows = [row for row in self._document["tables"].get(table, [])
                if all(row.get(column) == value for column, value in values.items())]
        return sorted(rows, key=lambda row: row.get("rank", 0))


def ms(nanoseconds: float) -> str:
    return f"{nanoseconds / 1e6:.0f} ms"


def joined(rows: list[Row], *columns: str) -> str:
    return "\n".join(str(row[column]) for row in rows for column in columns if row.get(column))


def has(text: str, *patterns: str) -> bool:
    return all(re.search(pattern, text) for pattern in patterns)


def counts(text: str) -> list[int]:
    """Whole numbers that are no id, line, port, share or time."""
    found = re.findall(r"(?<![\w.,:(#+-])\d+(?:,\d{3})*(?![\w%)]|[.,:]\d| [num]?s\b)", text)
    return [int(number.replace(",", "")) for number in found]


def periods_s(text: str) -> list[float]:
    found = re.findall(r"(?:every|each|period)\D{0,12}([\d.]+) ?(us|ms|s)\b", text)
    return [float(number) * UNITS_S[unit] for number, unit in found]


def adds_up(breakdown: list[Row]) -> bool:
    return all(abs(sum(row["share"] for row in breakdown if row["work"] == work) - 1) <= 0.02
               for work in {row["work"] for row in breakdown})
