"""What analyzing costs."""

import shutil
import statistics
from functools import partial

from .measure import PERF_SCHEDULER, Bench, lrec_events, mix, perf_events, row, run, size_of, timed

# Those that scheduler events are enough for. `summary` includes `explain`.
REPORTS = ("wakeup", "summary", "sleep", "cpu", "info")


def record_mix(path: str, seconds: int) -> int:
    run(f"lrec record -P sched -o {path} -- {mix(seconds)}")
    return lrec_events(path)


def against_peers(bench: Bench) -> None:
    events = record_mix("mix", 6)
    run(f"{PERF_SCHEDULER} -o single.data -- {mix(6)}")
    run("lrec analyze export --to trace.dat -o mix.dat mix")
    run("lrec analyze export --to ftrace -o mix.txt mix")
    got = bench.in_turns(
        wakeup=partial(timed, "lrec analyze wakeup mix", events),
        perf=partial(timed, "perf sched latency -i single.data", perf_events("single.data")),
        summary=partial(timed, "lrec analyze summary mix", events),
        dat=partial(timed, "lrec analyze wakeup mix.dat", events),
        report=partial(timed, "trace-cmd report -w -i mix.dat", events),
        text=partial(timed, "lrec analyze wakeup mix.txt", size_of("mix.txt")))
    row("`wakeup`, ns per event, mix", got["wakeup.ns"], "`perf sched latency`", got["perf.ns"])
    row("its memory, MiB", got["wakeup.MiB"], "`perf sched latency`", got["perf.MiB"])
    row("`summary`, ns per event, mix", got["summary.ns"], "`wakeup`", got["wakeup.ns"])
    row("`wakeup` on a trace.dat, ns per event", got["dat.ns"], "`trace-cmd report -w`", got["report.ns"])
    row("`wakeup` on text, MB a second", [1000 / ns for ns in got["text.ns"]])

    ctf = bench.public_traces / "ctf-arm32"
    if ctf.is_dir():
        got = bench.in_turns(io=partial(timed, f"lrec analyze io {ctf}"),
                             floor=partial(timed, f"babeltrace2 -o dummy {ctf}"))
        row("`io` on an LTTng trace, ms", got["io.ms"], "`babeltrace2 -o dummy`", got["floor.ms"])


def against_length(bench: Bench) -> None:
    record_mix("short", 3)
    record_mix("long", 30)
    for report in ("wakeup", "summary"):
        got = bench.in_turns(short=partial(timed, f"lrec analyze {report} short"),
                             long=partial(timed, f"lrec analyze {report} long"))
        row(f"`{report}`, MiB, 30 s of the mix", got["long.MiB"], "3 s", got["short.MiB"])
    got = bench.in_turns(window=partial(timed, "lrec analyze wakeup --begin +20s --end +21s long"),
                         whole=partial(timed, "lrec analyze wakeup long"))
    row("`wakeup` on one second of those 30, ms", got["window.ms"], "all 30", got["whole.ms"])


def at_scale(bench: Bench) -> None:
    """Runs on the generated traces take so long that each is measured once."""
    events = record_mix("mix", 3)
    for millions in (10, 100):
        run(f"generate made-{millions} 256 100000 {millions}000000")
    for report in REPORTS:
        command = f"lrec analyze {report}"
        on_mix = bench.in_turns(mix=partial(timed, f"{command} mix", events))["mix.ns"]
        small, large = timed(f"{command} made-10", 10**7), timed(f"{command} made-100", 10**8)
        row(f"`{report}`, ns per event, 100 million ({large['MiB']:.0f} MiB; "
            f"{small['ns']:.0f} ns at 10 million)", [large["ns"]], "mix", [statistics.median(on_mix)])
    for millions in (10, 100):
        shutil.rmtree(f"made-{millions}")
