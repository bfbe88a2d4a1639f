"""git."""

from ..catalog import case
from ..stage import Stage
from ..truth import Step
from .shell import noise, script

GIT = ("env GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_SYSTEM=/dev/null "
       "git -c user.name=test -c user.email=test@localhost")


@case("command")
def git_slow_hook(stage: Stage) -> Step:
    """A commit runs a hook, which runs a slow program."""
    stage.run(f"{GIT} init -q")
    watch = script(stage, ".git/hooks/pre-commit", "python3 export.py 1.2 >/dev/null")
    watch.copy("export.py")
    commit = f"{GIT} commit -q --allow-empty -m change"
    run = watch.run(commit)
    seconds = sum(watch.read())
    script(stage, ".git/hooks/pre-commit", "python3 export.py 0 >/dev/null")
    return Step(run.seconds, ["python3"], ["busy"], seconds, summary=["pre-commit"],
                fixed_s=watch.rerun(commit))


@case("command")
def git_large_file(stage: Stage) -> Step:
    """git add compresses a large file."""
    stage.run(f"{GIT} init -q")
    noise(stage, "export.csv", 60_000_000)
    watch = script(stage, "snapshot.sh", f"{{ time {GIT} add export.csv; }} 2>>clock",
                   f"{GIT} commit -q -m snapshot")
    run = watch.run("./snapshot.sh")
    return Step(run.seconds, ["git"], ["busy"], sum(watch.read()))
