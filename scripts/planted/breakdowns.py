"""Compares what lrec says of a command with the truth."""

import re

from .report import Report, Result, Row, adds_up, counts, has, joined, ms
from .truth import Step

SHARE_TOLERANCE, FUNCTION_TOLERANCE, SAVING_TOLERANCE = 0.15, 0.05, 0.25


def _rows(summary: Report) -> list[Row]:
    return Report(summary.lrec, summary.recording, "breakdown").rows("breakdown", work="command")


def judge(summary: Report, step: Step) -> Result:
    if not (rows := _rows(summary)):
        return Result("WRONG", "no breakdown")
    first, most = rows[0], step.seconds / step.took_s
    least = (step.at_least_s or step.seconds) / step.took_s
    checks = {
        "program": first["comm"] in step.programs,
        "cause": first["cause"] in step.causes,
        "share": least - SHARE_TOLERANCE <= first["share"] <= most + SHARE_TOLERANCE,
        "length": abs(sum(row["duration_ns"] for row in rows) / 1e9 / step.took_s - 1) <= 0.1,
        "sum": adds_up(rows),
        "function": has(joined([first], "function"), step.function),
        "resource": has(joined([first], "resource"), step.resource),
    }
    for pattern in step.summary:
        checks[f"/{pattern}/"] = has(summary.text, pattern)
    for pattern in step.never:
        checks[f"not /{pattern}/"] = not has(summary.text, pattern)
    if step.count:
        checks["count"] = any(step.count[0] <= (count or 0) <= step.count[1]
                              for count in [first["count"], *counts(summary.text)])
    if step.function_share:
        lines = "\n".join(line for line in summary.text.splitlines() if has(line, step.function))
        checks["function's share"] = any(
            abs(float(percent) / 100 - step.function_share) <= FUNCTION_TOLERANCE
            for percent in re.findall(r"([\d.]+)%", lines))
    truth = f"{least:.0%} to {most:.0%}" if step.at_least_s else f"{most:.0%}"
    names = ", ".join(joined([first], "comm", "cause", "function", "resource").splitlines())
    return Result.of(checks, f"{first['share']:.0%} (truly {truth}) {names}")


def advice(summary: Report, step: Step) -> Result:
    saved_ns = (step.took_s - step.fixed_s) * 1e9
    predicted_ns = next((row.get("saving_ns") for row in _rows(summary)), None) or 0
    holds = abs(saved_ns - predicted_ns) <= SAVING_TOLERANCE * predicted_ns
    return Result("holds" if holds else "FALSE",
                  f"{ms(predicted_ns)} predicted, {ms(saved_ns)} saved")
