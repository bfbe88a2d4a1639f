"""What the light profile costs saturated servers whose run-time systems the unwinder reads."""

import time
from pathlib import Path

from .light import PING, REDIS_PORT, crowd, light, throughput
from .measure import Bench, run
from .servers import LONGEST_LOAD_S, own_network, redis, started, wait_until_it_works

PROGRAMS = Path(__file__).resolve().parent.parent / "planted/programs"
PORT = 8000
GET = b"GET / HTTP/1.1\r\nHost: shop\r\n\r\n"
URL = f"http://127.0.0.1:{PORT}/"


def saturate(bench: Bench, name: str, command: str, warm_up_s: float,
             keeps_idlers: bool = False) -> None:
    """The server shares its CPU with one client. A compiler needs time to settle.

    Where it would close idle connections, they go to a redis that is a target too.
    """
    with own_network(), started(f"taskset -c 0 {command}") as server:
        wait_until_it_works(f"curl --noproxy * -f {URL}")
        with started(f"taskset -c 0 wrk -t 1 -c 1 -d {LONGEST_LOAD_S} {URL}"):
            time.sleep(warm_up_s)
            throughput(bench, name, light(server.pid), server.pid)
            throughput(bench, f"{name}, `--overhead 1%`", light(server.pid, "--overhead 1%"))
            idlers = (PORT, GET) if keeps_idlers else (REDIS_PORT, PING)
            with redis("", "--maxclients 11000") as store, crowd(*idlers) as threads:
                throughput(bench, f"{name}, in a crowd", light(f"{server.pid},{store},{threads}"))


def on_flask(bench: Bench) -> None:
    saturate(bench, "Flask in gunicorn",
             f"env PYTHONDONTWRITEBYTECODE=1 gunicorn -b 127.0.0.1:{PORT} --threads 8 "
             f"--pythonpath {PROGRAMS} flask_shop:application", 0.5)


def on_go(bench: Bench) -> None:
    run("env CGO_ENABLED=0 GO111MODULE=off GOPATH=/usr/share/gocode "
        f"go build -o catalog {PROGRAMS}/catalog.go")
    saturate(bench, "Go's `net/http`", f"./catalog 127.0.0.1:{PORT}", 0.5, keeps_idlers=True)


def on_java(bench: Bench) -> None:
    run(f"javac -d . {PROGRAMS}/Shop.java")
    saturate(bench, "Java's `HttpServer`",
             f"java -Dsun.net.httpserver.nodelay=true -cp . Shop {PORT} 0", 10)


def on_express(bench: Bench) -> None:
    saturate(bench, "Express",
             f"env NODE_PATH=/usr/share/nodejs node {PROGRAMS}/express_shop.js {PORT}", 4)
