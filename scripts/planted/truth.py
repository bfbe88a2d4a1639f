"""What really happened in one run of a case. It is kept beside the recording."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

Kind = Literal["incident", "control", "requests", "command"]


@dataclass(frozen=True)
class Symptom:
    """What the client's clock must show, or the case was not planted."""
    # A request is slow from here. None may take over `longest_s`.
    slow_s: float = 0.15
    longest_s: float = 1.5
    # The fewest slow requests, and their least share of those that follow the planting.
    count: int = 1
    share: float = 0
    # Whether the recording begins with healthy requests.
    lead_in: bool = True
    requests: int = 36


HEALTHY = Symptom(longest_s=0.1, count=0, lead_in=False)
HUNG = Symptom(slow_s=1, longest_s=5, count=4, share=0.8, lead_in=False, requests=4)
TAIL = Symptom(slow_s=0.012, longest_s=0.06, count=10, lead_in=False)
SATURATED = Symptom(count=72, share=0.8, lead_in=False)
# The words for workers that are held by a timer.
ASLEEP = "sleep|slept|timer"


@dataclass
class Culprit:
    """What the first verdict must say. A field that is left empty is not checked."""
    # Any of these.
    causes: list[str]
    # It may name any of these threads, any thread of these processes, or this peer.
    tids: list[int] = field(default_factory=list)
    pids: list[int] = field(default_factory=list)
    address: str = ""
    # A pattern for a function in its stacks or its code, where the program has names.
    function: str = ""
    # A pattern for the program's own innermost function where the victim waited.
    victim: str = ""
    # The stall's `kind`.
    kind: str = ""
    # Patterns that it must all have, in its own words or in the breakdown of slow work.
    words: list[str] = field(default_factory=list)
    # Patterns that the summary's text must all have.
    summary: list[str] = field(default_factory=list)
    # The least and the most for a count that it must give.
    count: tuple[int, int] | None = None
    period_s: float = 0
    # Whether the breakdown of slow work must also lead with the cause.
    breakdown: bool = False
    # False where the delay passes before the server can know of the request.
    timed: bool = True


@dataclass
class Death:
    """The summary must say that the target ended by this signal."""
    signal: str


@dataclass
class RequestLog:
    """A load generator's own account of a recording."""
    address: str
    count: int
    slowest_ns: int


@dataclass
class Step:
    """What the first row of a command's breakdown must say. An empty field is not checked."""
    # The whole command's time, from outside.
    took_s: float
    # Any of these.
    programs: list[str]
    causes: list[str]
    # By the program's own clock. Where the row may fairly be less, `at_least_s` says how much.
    seconds: float
    at_least_s: float = 0
    # Patterns for those columns.
    function: str = ""
    resource: str = ""
    # The function's part of the CPU time.
    function_share: float = 0
    # The least and the most for a count that it must give.
    count: tuple[int, int] | None = None
    # Patterns that the summary's text must all have, and must not have.
    summary: list[str] = field(default_factory=list)
    never: list[str] = field(default_factory=list)
    # The command's time without the step.
    fixed_s: float = 0


def about(count: float) -> tuple[int, int]:
    return round(count * 0.9), round(count * 1.1)


@dataclass
class Truth:
    name: str
    kind: Kind
    setting: str
    # Why the case could not be planted.
    failure: str = ""
    server_pids: list[int] = field(default_factory=list)
    server_tids: list[int] = field(default_factory=list)
    requests: int = 0
    median_ns: int = 0
    slowest_ns: int = 0
    slow_requests: int = 0
    # Where there are many, the median of the slow requests, as far as the recording has them.
    typical_ns: int = 0
    # On CLOCK_MONOTONIC.
    slowest_start_ns: int = 0
    planted_ns: int = 0
    # The address at which requests shared connections.
    multiplexed: str = ""
    culprit: Culprit | None = None
    death: Death | None = None
    log: RequestLog | None = None
    step: Step | None = None

    def save(self, directory: Path) -> None:
        (directory / "truth.json").write_text(json.dumps(asdict(self), indent=1) + "\n")

    @staticmethod
    def load(directory: Path) -> "Truth":
        fields = json.loads((directory / "truth.json").read_text())
        parts = {"culprit": Culprit, "death": Death, "log": RequestLog, "step": Step}
        for name, part in parts.items():
            if fields.get(name):
                fields[name] = part(**fields[name])
        return Truth(**fields)
