"""What analyzing costs."""

from dataclasses import replace
from functools import partial

from . import inputs
from .measure import (PERF_SCHEDULER, RELEASE, Bench, build_release, lrec_events, mix, perf_events,
                      row, run, timed)

MIX_SECONDS = 4


def against_peers(bench: Bench) -> None:
    ours = inputs.recorded("mix", f"-P sched -- {mix(MIX_SECONDS)}")
    same = inputs.made("same.data", f"{PERF_SCHEDULER} -o same.data -- {mix(MIX_SECONDS)}")
    own = inputs.made("own.data", f"perf sched record -q -N -m 16M -o own.data -- {mix(MIX_SECONDS)}")
    got = replace(bench, rounds=2 * bench.rounds).in_turns(
        ours=partial(timed, f"lrec analyze wakeup {ours}", lrec_events(ours)),
        perf_same=partial(timed, f"perf sched latency -i {same}", perf_events(same)),
        own=partial(timed, f"lrec analyze wakeup {own}", perf_events(own)),
        perf_own=partial(timed, f"perf sched latency -i {own}", perf_events(own)))
    row("`wakeup`, ns per event, mix", got["ours.ns"], "`perf sched latency`", got["perf_same.ns"])
    row("its memory, MiB", got["ours.MiB"], "`perf sched latency`", got["perf_same.MiB"])
    row("`wakeup` on the file of `perf sched record`, ns per event", got["own.ns"],
        "`perf sched latency`", got["perf_own.ns"])


def through_outputs(bench: Bench) -> None:
    build, redis = inputs.builds(bench, 10), inputs.saturated_redis(4)
    built, served = lrec_events(build), lrec_events(redis)
    got = bench.in_turns(summary=partial(timed, f"lrec analyze summary {build}", built),
                         pprof=partial(timed, f"lrec analyze export --to pprof {build}", built),
                         perfetto=partial(timed, f"lrec analyze export --to perfetto {build}", built),
                         redis=partial(timed, f"lrec analyze summary {redis}", served),
                         redis_perfetto=partial(timed, f"lrec analyze export --to perfetto {redis}", served))
    row("`summary` of a build, ns per event", got["summary.ns"], "of redis", got["redis.ns"])
    row("`export --to pprof` of the build", got["pprof.ns"], "`summary`", got["summary.ns"])
    row("`export --to perfetto` of the build", got["perfetto.ns"], "`summary`", got["summary.ns"])
    row("`export --to perfetto` of redis", got["redis_perfetto.ns"], "`summary`", got["redis.ns"])

    redis = inputs.saturated_redis(0.4)
    events = lrec_events(redis)
    run(f"lrec analyze export --to trace.dat -o redis.dat {redis}")
    got = bench.in_turns(text=partial(timed, f"lrec analyze events --limit 0 {redis}", events),
                         lines=partial(timed, f"lrec analyze events --limit 0 --format jsonl {redis}", events),
                         report=partial(timed, "trace-cmd report -i redis.dat", lrec_events("redis.dat")))
    row("`events --limit 0` of redis, ns per event", got["text.ns"], "`trace-cmd report`", got["report.ns"])
    row("the same as JSON lines", got["lines.ns"], "`trace-cmd report`", got["report.ns"])


def against_the_release(bench: Bench) -> None:
    release = build_release(bench)
    redis = [inputs.saturated_redis(seconds) for seconds in (0.4, 4, 40)]
    for name, short, long in (("redis, 4 s", *redis[:2]), ("redis, 40 s", *redis[1:]),
                              ("a build", inputs.builds(bench, 1), inputs.builds(bench, 10))):
        got = replace(bench, rounds=3 * bench.rounds).in_turns(
            ours=partial(timed, f"lrec analyze summary {long}"),
            release=partial(timed, f"{release}-analyze summary {long}"),
            short=partial(timed, f"lrec analyze summary {short}"))
        row(f"`summary` of {name}, ms", got["ours.ms"], RELEASE, got["release.ms"])
        row("its memory, MiB", got["ours.MiB"], "a tenth of the length", got["short.MiB"])


def at_scale(bench: Bench) -> None:
    events = 10_000_000
    crowd = inputs.made("crowd", f"generate crowd 256 100000 {events} all")
    got = bench.in_turns(summary=partial(timed, f"lrec analyze summary {crowd}", events))
    row("`summary` of 256 CPUs and 100,000 threads, ns per event", got["summary.ns"])
    row("its memory, MiB", got["summary.MiB"])
