"""make, gcc and cargo."""

from ..catalog import case
from ..stage import Stage
from ..stopwatch import Stopwatch
from ..truth import Step

HIGHER_J = r"-j\b"


def prepare(stage: Stage) -> Stopwatch:
    watch = Stopwatch(stage)
    watch.copy("build.mk", "gentable.c", "spin.h")
    for number in range(6):
        watch.write(f"part{number}.c", f"int part{number}(int x) {{ return x * {number}; }}")
    return watch


def build_table(stage: Stage, goal: str, summary: list[str]) -> Step:
    watch = prepare(stage)
    run = watch.run(f"make -f build.mk -j2 {goal} SEARCH_S=1.4")
    seconds = sum(watch.read())
    return Step(run.seconds, ["gentable"], ["busy"], seconds, function="search_perfect_hash",
                summary=summary, fixed_s=watch.rerun(f"make -B -f build.mk -j2 {goal} SEARCH_S=0"))


@case("command")
def make_serial_step(stage: Stage) -> Step:
    """All of a parallel build waits for one generator."""
    return build_table(stage, "parts", [HIGHER_J])


@case("command")
def make_second_path(stage: Stage) -> Step:
    """The same beside a download of 0.9 s, which limits what a quick generator would save."""
    return build_table(stage, "download parts", [])


@case("command")
def make_large_file(stage: Stage) -> Step:
    """One large file starts last in a parallel build."""
    watch = prepare(stage)
    watch.write("large.c", "\n".join(
        f"int rule{n}(int *v, int x) {{ for (int i = 0; i < x; i++) v[i] = v[i] / {n + 3} + "
        f"(v[i + {n}] > x ? v[x] * {n} : i); return v[{n}]; }}" for n in range(300)))
    run = watch.run("make -f build.mk -j2 objects")
    # gcc -time gives user and system time for each program that it runs.
    steps = [line.split() for line in (stage.directory / "times").read_text().splitlines()]
    compiled = [(float(step[0]) + float(step[1])) for step in steps if step[2] == "cc1"]
    return Step(run.seconds, ["cc1"], ["busy"], sum(compiled), at_least_s=max(compiled),
                summary=[r"large\.c", HIGHER_J])


@case("command")
def cargo_build_script(stage: Stage) -> Step:
    """A crate's build script computes tables whenever its input changes."""
    watch, build = Stopwatch(stage), "cargo build --offline --quiet --target-dir target"
    watch.copy("build.rs")
    watch.write("Cargo.toml", '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n'
                              '[[bin]]\nname = "app"\npath = "main.rs"')
    watch.write("main.rs", "fn main() {}")
    watch.write("seconds", 0)
    stage.run(build)
    watch.write("seconds", 1.2)
    run = watch.run(build)
    seconds = watch.read()[0]
    watch.write("seconds", 0)
    return Step(run.seconds, ["build-script-bu"], ["busy"], seconds, function="derive_tables",
                fixed_s=watch.rerun(build))
