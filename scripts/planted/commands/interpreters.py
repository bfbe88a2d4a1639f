"""Programs in Python and Node."""

from ..catalog import case
from ..software import python
from ..stage import Stage, program
from ..stopwatch import SENDER, Stopwatch
from ..truth import Step, about


def prepare(stage: Stage, name: str) -> Stopwatch:
    watch = Stopwatch(stage)
    watch.copy(name)
    return watch


@case("command")
def python_calls_in_a_row(stage: Stage) -> Step:
    """A client makes 60 calls in a row, to a server that takes 20 ms over each."""
    watch, port = prepare(stage, "fetch.py"), python.start(stage).address
    run = watch.run(f"python3 fetch.py {port} /sleep?0.02 60")
    return Step(run.seconds, ["python3"], ["remote"], sum(watch.read()),
                resource=f"127.0.0.1:{port}", count=(60, 62),
                fixed_s=watch.rerun(f"python3 fetch.py {port} / 60"))


@case("command")
def python_syncs(stage: Stage) -> Step:
    """It syncs its journal after every record."""
    watch = prepare(stage, "journal.py")
    run = watch.run("python3 journal.py 1.3")
    seconds, cpu_s, count = watch.read()
    # A sync also computes, and the row may be that of the whole call or of its waits.
    return Step(run.seconds, ["python3"], ["block_io"], seconds, at_least_s=seconds - cpu_s,
                resource=r"journal\.log", summary=["fsync"], count=about(count))


@case("command")
def python_failed_lookups(stage: Stage) -> Step:
    """It looks for thousands of files that do not exist, behind a chain of symbolic links."""
    watch = prepare(stage, "plugins.py")
    (stage.directory / "d").mkdir()
    for number in range(30):
        target = f"link{number + 1}" if number < 29 else "d"
        (stage.directory / f"link{number}").symlink_to("d/../" * 80 + target)
    run = watch.run("python3 plugins.py link0 1.2")
    cpu_s, count = watch.read()
    return Step(run.seconds, ["python3"], ["busy"], cpu_s,
                summary=[r"\b(stat|newfstatat|statx)\b", "ENOENT|No such file"], count=about(count))


@case("command")
def python_pipe_deadlock(stage: Stage) -> Step:
    """It waits for a child, which waits to write to a pipe that only it can read. Ctrl-C."""
    watch = prepare(stage, "release.py")
    run = watch.run("python3 release.py", interrupt_s=1.3)
    return Step(run.seconds, ["python3", "seq"], ["deadlock"], run.ended - watch.read()[0],
                summary=["python3", "seq", "pipe"], never=[SENDER])


@case("command")
def node_dns(stage: Stage) -> Step:
    """Its thread pool looks up four names in a row, at a resolver that takes 300 ms over each."""
    watch = prepare(stage, "lookup.js")
    stage.start(f"{program('resolver.py')} 0.3")
    watch.write("resolv.conf", "nameserver 127.0.0.1")
    # The mount is private to the command.
    run = watch.run("unshare --mount sh -c "
                    "'mount --bind resolv.conf /etc/resolv.conf && exec node lookup.js'")
    return Step(run.seconds, ["node"], ["remote"], sum(watch.read()),
                resource="127.0.0.1:53", count=(4, 4))


@case("command")
def node_hot_function(stage: Stage) -> Step:
    """Most of its time goes to one function."""
    watch = prepare(stage, "bundle.js")
    run = watch.run("node bundle.js")
    hot_s, cpu_s = watch.read()
    return Step(run.seconds, ["node"], ["busy"], cpu_s, function="minifyNames",
                function_share=hot_s / cpu_s)
