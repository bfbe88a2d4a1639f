"""What analyzing costs."""

import shutil
import statistics
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from . import inputs
from .measure import (PERF_SCHEDULER, RELEASE, Bench, build_release, lrec_events, mix, perf_events, row,
                      run, size_of, spread, timed)

MIX_SECONDS = 6
ALL_PROFILES = "sched,stacks,irq,block,syscalls,io,mem"
# Each report, on the fewest events that it can work with. Stacks and calls add to the work of two.
REPORTS = {
    "sched": ("summary", "explain", "wakeup", "sleep", "cpu", "info", "events",
              "pairs --start sched_waking --stop sched_switch --match any --key pid=next_pid",
              "export --to perfetto"),
    ALL_PROFILES: ("io", "block", "syscalls", "irq", "mem", "summary", "sleep"),
}


def record_mix(path: str, seconds: int, profiles: str = "sched") -> int:
    shutil.rmtree(path, ignore_errors=True)
    run(f"lrec record -P {profiles} -o {path} -- {mix(seconds)}")
    return lrec_events(path)


def against_peers(bench: Bench) -> None:
    events = record_mix("mix", MIX_SECONDS)
    run(f"{PERF_SCHEDULER} -o single.data -- {mix(MIX_SECONDS)}")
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


def on_other_inputs(bench: Bench) -> None:
    pipe = "taskset -c 0 perf bench sched pipe -l"
    run(f"perf sched record -q -N -m 16M -o plain.data -- {mix(3)}")
    run(f"{PERF_SCHEDULER} -o packed.data -- {mix(3)}")
    for name, path in (("`perf sched record`", "plain.data"), ("`perf record -z`", "packed.data")):
        events = perf_events(path)
        got = bench.in_turns(lrec=partial(typical, f"lrec analyze wakeup {path}", events),
                             perf=partial(timed, f"perf sched latency -i {path}", events))
        row(f"`wakeup` on {events / 1e6:.1f} million events of {name}, ns for each", got["lrec.ns"],
            "`perf sched latency`", got["perf.ns"])
    run(f"{PERF_SCHEDULER} -m 16M -o large.data -- {pipe} 3000000")
    run("generate made 8 1000 10000000")
    run("lrec analyze export --to perfetto -o made.pftrace made")
    for name, path in (("perf.data", "large.data"), ("Perfetto", "made.pftrace")):
        events = lrec_events(path)
        got = bench.in_turns(lrec=partial(timed, f"lrec analyze wakeup {path}"))
        row(f"its memory on {events / 1e6:.0f} million events of {name}, MiB", got["lrec.MiB"])


def load(rows: int) -> dict[str, float]:
    Path("made.db").unlink(missing_ok=True)
    return timed("lrec analyze export --tables states -o made.db made-sql", rows)


def in_sql(bench: Bench) -> None:
    run("generate made-sql 8 1000 7000000")
    got = bench.in_turns(query=partial(timed, "lrec analyze sql 'SELECT * FROM stalls' made-sql"),
                         explain=partial(timed, "lrec analyze explain made-sql"))
    row("a query of `stalls`, ms", got["query.ms"], "`explain`", got["explain.ms"])
    load(1)
    rows = int(run("lrec analyze sql --format csv 'SELECT count(*) FROM states' made.db").split()[1])
    got = bench.in_turns(load=partial(load, rows))
    row(f"loading {rows / 1e6:.0f} million intervals into SQLite, million a second",
        [1000 / ns for ns in got["load.ns"]])
    row("its memory, MiB", got["load.MiB"])


def against_release(bench: Bench) -> None:
    released = build_release(bench)
    events = record_mix("mix", MIX_SECONDS)
    for report in ("wakeup", "summary"):
        got = bench.in_turns(now=partial(typical, f"lrec analyze {report} mix", events),
                             then=partial(typical, f"{released} analyze {report} mix", events))
        row(f"`{report}`, ns per event, mix", got["now.ns"], f"lrec {RELEASE}", got["then.ns"])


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


def on_a_server(bench: Bench) -> None:
    released = build_release(bench)
    short, long = inputs.saturated_redis(4), inputs.saturated_redis(40)
    events = lrec_events(short)
    got = replace(bench, rounds=3 * bench.rounds).in_turns(
        now=partial(timed, f"lrec analyze summary {short}", events),
        then=partial(timed, f"{released} analyze summary {short}", events))
    row("`summary` of a saturated redis, ns per event", got["now.ns"], f"lrec {RELEASE}", got["then.ns"])
    got |= bench.in_turns(long=partial(timed, f"lrec analyze summary {long}"))
    row("its memory for 40 s, MiB", got["long.MiB"], "4 s", got["now.MiB"])


def through_outputs(bench: Bench) -> None:
    build, redis = inputs.builds(bench, 10), inputs.saturated_redis(4)
    events = lrec_events(build)
    got = bench.in_turns(summary=partial(timed, f"lrec analyze summary {build}", events),
                         pprof=partial(timed, f"lrec analyze export --to pprof {build}", events),
                         perfetto=partial(timed, f"lrec analyze export --to perfetto {build}", events),
                         redis=partial(timed, f"lrec analyze export --to perfetto {redis}", lrec_events(redis)))
    row("`summary` of a build, ns per event", got["summary.ns"])
    row("`export --to pprof` of it", got["pprof.ns"], "`summary`", got["summary.ns"])
    row("`export --to perfetto` of it", got["perfetto.ns"], "`summary`", got["summary.ns"])
    row("`export --to perfetto` of redis, ns per event", got["redis.ns"])

    redis = inputs.saturated_redis(0.4)
    events = lrec_events(redis)
    run(f"lrec analyze export --to trace.dat -o redis.dat {redis}")
    got = bench.in_turns(text=partial(timed, f"lrec analyze events --limit 0 {redis}", events),
                         lines=partial(timed, f"lrec analyze events --limit 0 --format jsonl {redis}", events),
                         report=partial(timed, "trace-cmd report -i redis.dat", lrec_events("redis.dat")))
    row("`events --limit 0` of redis, ns per event", got["text.ns"], "`trace-cmd report`", got["report.ns"])
    row("`events` as JSON lines", got["lines.ns"], "`trace-cmd report`", got["report.ns"])


def typical(command: str, events: int) -> dict[str, float]:
    """The machine's speed changes from second to second, so a short run is repeated for two."""
    end = time.monotonic() + 2
    times = [timed(command, events)["ns"]]
    while time.monotonic() < end:
        times.append(timed(command, events)["ns"])
    return {"ns": statistics.mean(times)}


def at_scale(bench: Bench) -> None:
    print("\n| Report | ns per event: mix | 10 million | 100 million | Times the mix | MiB |\n"
          "|---|---|---|---|---|---|")
    for profiles, reports in REPORTS.items():
        events = record_mix("mix", MIX_SECONDS, profiles)
        has_all = profiles == ALL_PROFILES
        for millions in (10, 100):
            run(f"generate made-{millions} 256 100000 {millions}000000 {'all' * has_all}")
        for report in reports:
            command = f"lrec analyze {report}"
            got = bench.in_turns(mix=partial(typical, f"{command} mix", events),
                                 large=partial(timed, f"{command} made-100", 10**8),
                                 small=partial(timed, f"{command} made-10", 10**7))
            factor = statistics.median(got["large.ns"]) / statistics.median(got["mix.ns"])
            print(f"| `{report.split()[0]}`{', all profiles' * has_all} | {spread(got['mix.ns'])} "
                  f"| {spread(got['small.ns'])} | {spread(got['large.ns'])} | {factor:.1f} "
                  f"| {max(got['large.MiB']):.0f} |", flush=True)
        for millions in (10, 100):
            shutil.rmtree(f"made-{millions}")
