"""The recordings that several sections analyze. Each is made once for a scratch folder."""

import os
import subprocess
from pathlib import Path

from .measure import Bench, run
from .servers import started, wait_until_it_works

REDIS_LOAD = "redis-benchmark -s redis.sock -c 50 -t get -n 2000000000"
GROUP_SIZE = 1000
STEPS = f"""\
all: $(addprefix group-,$(shell seq $(GROUPS)))
group-%:
\t@$(MAKE) -s -f steps.mk steps
steps: $(addprefix step-,$(shell seq {GROUP_SIZE - 2}))
step-%:
\t@./nothing
"""


def made(name: str, command: str) -> str:
    if not Path(name).exists():
        run(command)
    return name


def recorded(name: str, arguments: str) -> str:
    return made(name, f"lrec record -o {name} {arguments}")


def saturated_redis(seconds: float) -> str:
    name = f"redis-{seconds}"
    if not Path(name).exists():
        with started("redis-server --port 0 --unixsocket redis.sock --save ''") as server:
            wait_until_it_works("redis-cli -s redis.sock ping")
            with started(f"timeout {seconds + 10} {REDIS_LOAD}"):
                recorded(name, f"-p {server.pid} -d {seconds}s")
    return name


def compile_command(bench: Bench, *targets: str) -> str:
    objects = Path("objects").resolve()
    files = " ".join(f"{objects}/{target}" for target in targets)
    return f"make -s -B -j{os.cpu_count()} -C {bench.root} BUILD={objects} {files}"


def builds(bench: Bench, times: int) -> str:
    each = compile_command(bench, "libcommon.a")
    return recorded(f"builds-{times}", f"-- sh -c 'for i in $(seq {times}); do {each}; done'")


def many_processes_command(count: int) -> str:
    """A recursive make, whose steps do nothing."""
    Path("steps.mk").write_text(STEPS)
    subprocess.run("cc -O2 -static -x c -o nothing -".split(), check=True,
                   input=b"int main(void) { return 0; }")
    return f"make -s -j{os.cpu_count()} -f steps.mk GROUPS={count // GROUP_SIZE}"


def phone(bench: Bench, tenths: int) -> str | None:
    """The start of a public systrace, as text. None without the public traces."""
    source, name = bench.public_traces / "android-jank.html.zip", f"phone-{tenths}"
    if not source.exists():
        return None
    lines = run(f"lrec analyze export --to ftrace {source}").splitlines(keepends=True)
    Path(name).write_text("".join(lines[:len(lines) * tenths // 10]))
    return name
