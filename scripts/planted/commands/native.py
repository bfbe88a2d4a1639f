"""Programs in C, with lines."""

from ..catalog import case
from ..stage import Stage
from ..stopwatch import Stopwatch
from ..truth import Step


def build(stage: Stage, name: str) -> Stopwatch:
    watch = Stopwatch(stage)
    watch.copy(f"{name}.c", "spin.h")
    # Its lines are read when the case is scored, and by then its directory is gone.
    stage.run(f"cc -O2 -g -pthread {name}.c -o {stage.cache / name}")
    (stage.directory / name).symlink_to(stage.cache / name)
    return watch


@case("command")
def c_hot_function(stage: Stage) -> Step:
    """It computes throughout, and two thirds of that in one function."""
    watch = build(stage, "render")
    run = watch.run("./render")
    hot_s, cpu_s = watch.read()
    return Step(run.seconds, ["render"], ["busy"], cpu_s, function="trace_rays",
                function_share=hot_s / cpu_s)


@case("command")
def c_mutex_turns(stage: Stage) -> Step:
    """Four threads take turns of 150 us at one mutex."""
    watch = build(stage, "count")
    run = watch.run("./count")
    held_s, waited_s, line = watch.read()
    # The row may be all the time under the lock, or only what the last thread waited of it.
    return Step(run.seconds, ["count"], ["lock"], max(held_s, waited_s),
                at_least_s=min(held_s, waited_s), function="update_table",
                summary=[rf"count\.c:{line:.0f}\b"])
