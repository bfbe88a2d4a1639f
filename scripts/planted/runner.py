"""Runs one case, and writes down its truth."""

import contextlib
import ctypes
import gc
import itertools
import os
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from . import procfs
from .catalog import Case, order
from .report import ms
from .stage import NotPlanted, Stage
from .truth import Culprit, Death, RequestLog, Step, Symptom, Truth

CLONE_NEWIPC, CLONE_NEWNET = 0x08000000, 0x40000000
TAIL_S = 0.5


def kept(results: Path) -> list[tuple[Truth, Path]]:
    runs = [(Truth.load(path.parent), path.parent) for path in results.glob("*/truth.json")]
    return sorted(runs, key=lambda run: (order(run[0].kind, run[0].name), len(run[1].name), run[1]))


def run(case: Case, record: list[str], scratch: Path, results: Path, saturates: bool) -> Path:
    """Returns a new directory in `results`, with the recording, the truth and the servers' log."""
    result = next(path for number in itertools.count(1)
                  if not (path := results / f"{case.name}.{number}").exists())
    result.mkdir(parents=True)
    # PostgreSQL refuses to be root, and has to reach its directory.
    scratch.chmod(0o711)
    truth = Truth(case.name, case.kind, case.setting)
    # A collection in the client would pass for a slow request.
    gc.collect()
    gc.disable()
    with tempfile.TemporaryDirectory(dir=scratch) as directory:
        stage = Stage(record, Path(directory), scratch, result / "recording", case.setting)
        stage.saturates = saturates
        stage.log.touch()
        with contextlib.closing(stage):
            try:
                _play(case, stage, truth)
            except Exception as error:
                truth.failure = str(error) if isinstance(error, NotPlanted) else repr(error)
            shutil.copy(stage.log, result)
    truth.save(result)
    return result


def _isolate(stage: Stage) -> None:
    """No other user can reach these servers, which have no passwords. Nothing outlives them."""
    if ctypes.CDLL(None, use_errno=True).unshare(CLONE_NEWNET | CLONE_NEWIPC):
        raise NotPlanted(f"no namespaces: {os.strerror(ctypes.get_errno())}")
    stage.run("ip link set lo up")


def _play(case: Case, stage: Stage, truth: Truth) -> None:
    _isolate(stage)
    planted = case.plant(stage)
    if isinstance(planted, Step):
        _check_step(truth, planted)
        return
    time.sleep(TAIL_S)
    stage.stop_recorder()
    truth.server_pids, truth.server_tids = sorted(stage.server_pids), sorted(stage.server_tids)
    truth.planted_ns, truth.multiplexed = stage.planted_ns, stage.multiplexed
    if stage.errors:
        raise stage.errors[0]
    if isinstance(planted, Culprit):
        planted.tids += [tid for pid in planted.pids for tid in procfs.threads(pid) or [pid]]
        truth.culprit = planted
    if isinstance(planted, Death):
        truth.death = planted
    elif isinstance(planted, RequestLog):
        truth.log, truth.requests, truth.slowest_ns = planted, planted.count, planted.slowest_ns
        _check_slowest(truth, case.symptom)
    else:
        _read_clock(stage, truth, case.symptom)


def _check_step(truth: Truth, step: Step) -> None:
    truth.step, truth.slowest_ns = step, round(step.took_s * 1e9)
    # From half of the time, nothing else can be the first row.
    if not 0.5 <= step.seconds / step.took_s <= 1.1:
        raise NotPlanted(f"the step took {step.seconds:.2f} s of {step.took_s:.2f}")
    if step.fixed_s > 0.8 * step.took_s:
        raise NotPlanted(f"the fixed command took {step.fixed_s:.2f} s of {step.took_s:.2f}")


def _check_slowest(truth: Truth, symptom: Symptom) -> None:
    shortest_s = symptom.slow_s if symptom.count else 0
    if not shortest_s <= truth.slowest_ns / 1e9 <= symptom.longest_s:
        raise NotPlanted(f"the slowest request took {ms(truth.slowest_ns)}")


def _read_clock(stage: Stage, truth: Truth, symptom: Symptom) -> None:
    # A request without an answer counts up to the end of the recording.
    spans = [(timing.start_ns, min(timing.end_ns or stage.stopped_ns, stage.stopped_ns))
             for timing in stage.timings if timing.start_ns < stage.stopped_ns]
    # The recorder's own start may hold a request up. Only one that outlasts the lead-in counts.
    spans = [(start, end) for start, end in spans
             if start >= stage.recorded_ns or end > stage.planted_ns]
    truth.requests = len(spans)
    if len(spans) < symptom.requests:
        raise NotPlanted(f"only {len(spans)} requests")
    if not spans:
        return
    truth.median_ns = statistics.median_low(end - start for start, end in spans)
    truth.slowest_ns, truth.slowest_start_ns = max((end - start, start) for start, end in spans)
    _check_slowest(truth, symptom)

    slow = [(start, end) for start, end in spans if end - start >= symptom.slow_s * 1e9]
    truth.slow_requests = len(slow)
    late, late_slow = (sum(end > stage.planted_ns for _, end in some) for some in (spans, slow))
    if len(slow) < symptom.count or late_slow < symptom.share * late:
        raise NotPlanted(f"{len(slow)} requests were slow, and {late_slow} of the last {late}")
    if symptom.count > 1:
        truth.typical_ns = statistics.median_low(end - max(start, stage.recorded_ns)
                                                 for start, end in slow)
    if symptom.lead_in:
        before = sorted(end - start for start, end in spans if end < stage.planted_ns) or [0]
        # One stray delay would compete with a single slow request, but not with many.
        worst = before[len(before) * 9 // 10] if symptom.count > 1 else before[-1]
        if worst > (truth.typical_ns or truth.slowest_ns) / 2:
            raise NotPlanted(f"a request took {ms(worst)} before the planting")
