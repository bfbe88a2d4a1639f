"""Compares what lrec says of a server with the truth."""

from .report import Report, Result, Row, adds_up, counts, has, joined, ms, periods_s
from .truth import Culprit, Death, RequestLog, Truth

LENGTH_TOLERANCE, PERIOD_TOLERANCE, SLOWEST_TOLERANCE = 0.5, 0.2, 0.1
ONSET_TOLERANCE_NS = 200_000_000


def judge(summary: Report, truth: Truth) -> Result:
    requests = Report(summary.lrec, summary.recording, "requests", "--limit", "0")
    if truth.log:
        return _request_log(requests, truth.log)
    checks = _multiplexed(requests, truth) if truth.multiplexed else {}
    if truth.death:
        return _death(summary, truth.death)
    if truth.culprit:
        return _incident(summary, truth, truth.culprit, checks)
    if truth.kind == "control":
        return _control(summary, checks)
    # A slow stream that lrec cannot see needs no verdict, but rules out an all-clear.
    return Result.of(checks | {"outcome": summary.outcome != "clear"}, summary.outcome, "agrees")


def _describe(stall: Row) -> str:
    text = f"{stall['comm']} {stall['kind']} {ms(stall['duration_ns'])}, {stall['cause']}"
    if stall.get("culprit_tid"):
        text += f" by {stall.get('culprit_comm')} ({stall['culprit_tid']})"
    return text + (f" on {stall['resource']}" if stall.get("resource") else "")


def _names(stall: Row, culprit: Culprit) -> bool:
    return (not (culprit.tids or culprit.pids or culprit.address)
            or stall.get("culprit_tid") in culprit.tids or stall.get("culprit_pid") in culprit.pids
            or bool(culprit.address) and culprit.address in joined([stall], "resource"))


def _incident(summary: Report, truth: Truth, culprit: Culprit, checks: dict[str, bool]) -> Result:
    if not (stalls := summary.rows("stalls")):
        return Result("WRONG", f"no stalls {summary.outcome}".rstrip())
    first, slow = stalls[0], summary.rows("breakdown", work="slow")
    said = joined([first], "verdict", "evidence", "resource", "code", "next_step")
    code = joined([first, *summary.rows("stacks", rank=1)], "code", "function")
    victim = summary.rows("stacks", rank=1, role="victim", is_own=True)[:1]
    shortest_ns = (1 - LENGTH_TOLERANCE) * (truth.typical_ns or truth.slowest_ns)
    longest_ns = (1 + LENGTH_TOLERANCE) * truth.slowest_ns
    checks = checks | {
        "outcome": summary.outcome not in ("clear", "unknown"),
        "thread": first["tid"] in truth.server_tids or first["pid"] in truth.server_pids,
        "cause": not culprit.causes or first["cause"] in culprit.causes,
        "kind": culprit.kind in ("", first["kind"]),
        "culprit": _names(first, culprit),
        "length": not culprit.timed or shortest_ns <= first["duration_ns"] <= longest_ns,
        "code": has(code, culprit.function),
        "victim": has(joined(victim, "function"), culprit.victim),
        "sum": adds_up(summary.rows("breakdown")),
    }
    for pattern in culprit.words:
        checks[f"/{pattern}/"] = has(
            said + "\n" + joined(slow, "cause", "comm", "function", "resource"), pattern)
    for pattern in culprit.summary:
        checks[f"/{pattern}/"] = has(summary.text, pattern)
    if culprit.breakdown:
        checks["breakdown"] = bool(slow) and slow[0]["cause"] in culprit.causes
    if culprit.count:
        least, most = culprit.count
        given = counts(said) + [row["count"] for row in slow if row["cause"] in culprit.causes]
        checks["count"] = any(least <= (count or 0) <= most for count in given)
    if culprit.period_s:
        checks["period"] = any(abs(period_s / culprit.period_s - 1) <= PERIOD_TOLERANCE
                               for period_s in periods_s(summary.text))
    if culprit.kind == "shift":
        checks["onset"] = abs(first["first_ns"] - truth.planted_ns) <= ONSET_TOLERANCE_NS
    return Result.of(checks, _describe(first))


def _death(summary: Report, death: Death) -> Result:
    return Result.of({"signal": death.signal in summary.text,
                      "outcome": summary.outcome != "clear"}, summary.outcome)


def _control(summary: Report, checks: dict[str, bool]) -> Result:
    if alarms := summary.rows("stalls", is_target=True):
        return Result("ALARM", _describe(alarms[0]))
    if summary.outcome == "stalled":
        return Result("ALARM", "stalled")
    return Result.of(checks, summary.outcome, "silent")


def _served(requests: Report, address: str) -> list[Row]:
    return [row for row in requests.rows("endpoints", direction="in")
            if address in joined([row], "address")]


def _multiplexed(requests: Report, truth: Truth) -> dict[str, bool]:
    served = _served(requests, truth.multiplexed)
    longest_ns = max((row["max_ns"] or 0 for row in served), default=0)
    # A healthy client's slowest request may be its own doing, so there it is only a bound.
    least_ns = 0 if truth.kind == "control" else (1 - LENGTH_TOLERANCE) * truth.slowest_ns
    return {
        "multiplexed": bool(served) and all(row.get("multiplexed") for row in served),
        "percentiles": (not longest_ns
                        or least_ns <= longest_ns <= (1 + LENGTH_TOLERANCE) * truth.slowest_ns),
    }


def _request_log(requests: Report, log: RequestLog) -> Result:
    served = _served(requests, log.address)
    count = sum(row["count"] for row in served)
    slowest_ns = max((row["max_ns"] or 0 for row in served), default=0)
    return Result.of({"count": count == log.count,
                      "length": abs(slowest_ns / log.slowest_ns - 1) <= SLOWEST_TOLERANCE},
                     f"{count} requests of {log.count}, the slowest {ms(slowest_ns)}", "agrees")
