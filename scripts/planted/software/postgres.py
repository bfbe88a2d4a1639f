"""PostgreSQL: a process for each connection."""

import shutil
import time
from pathlib import Path

from ..catalog import case
from ..client import Server
from ..protocols import Postgres
from ..stage import DELAY_S, NotPlanted, Stage
from ..truth import Culprit, RequestLog, Symptom

BIN = max(Path("/usr/lib/postgresql").glob("*/bin"), default=Path("/usr/bin"))
UPDATE = "UPDATE accounts SET balance = balance + 1 WHERE id = {}"
SELECT = "SELECT balance FROM accounts WHERE id = {}"


def start(stage: Stage) -> Server:
    shutil.chown(stage.directory, "postgres")
    stage.run(f"{BIN}/initdb --no-sync --no-locale -A trust data", user="postgres")
    port = stage.port()
    # System V segments end with the case's namespace. Files in /dev/shm would stay.
    process = stage.start(f"{BIN}/postgres -D data -p {port} -k '' -c synchronous_commit=off "
                          "-c dynamic_shared_memory_type=sysv", user="postgres")
    return stage.wait_for(Server(process.pid, port, Postgres()),
                          "CREATE TABLE accounts (id int PRIMARY KEY, balance int); "
                          "INSERT INTO accounts SELECT generate_series(0, 999), 0")


@case("incident", "busy")
def postgres_row_lock(stage: Stage) -> Culprit:
    """An update waits behind a session that is idle in transaction."""
    server = start(stage)
    holder, waiter = stage.connect(server), stage.connect(server)
    pid = int(holder.ask("SELECT pg_backend_pid()"))
    waiter.ask(SELECT.format(999))
    stage.record(server, UPDATE)
    holder.ask("BEGIN; " + UPDATE.format(999))
    stage.background(waiter.ask, UPDATE.format(999))
    time.sleep(DELAY_S)
    holder.ask("COMMIT")
    return Culprit(["lock"], pids=[pid], function="XactLockTableWait")


@case("control", "busy")
def postgres_healthy(stage: Stage) -> None:
    """An idle pool, a listener, an open transaction that blocks nobody, and an ANALYZE."""
    server = start(stage)
    pool = [stage.connect(server) for _ in range(8)]
    for connection in pool:
        connection.ask(SELECT.format(0))
    pool[0].ask("LISTEN jobs")
    stage.record(server, UPDATE)
    pool[1].ask("BEGIN; " + UPDATE.format(999))
    time.sleep(DELAY_S)
    pool[1].ask("COMMIT")
    pool[2].ask("NOTIFY jobs")
    pool[3].ask("ANALYZE accounts")


@case("requests")
def pgbench_log(stage: Stage) -> RequestLog:
    """The requests report against pgbench's log, with one transaction behind a row lock."""
    clients, transactions = 4, 250
    server = start(stage)
    holder = stage.connect(server)
    holder.ask("BEGIN; " + UPDATE.format(999))
    script = stage.configure("pgbench.sql", update=UPDATE.format(":id"))
    stage.start_recorder(server)
    pgbench = stage.start(f"{BIN}/pgbench -n -l -f {script} -D n=0 -c {clients} -t {transactions} "
                          f"'host=127.0.0.1 port={server.address} user=postgres sslmode=disable "
                          "gssencmode=disable'")
    time.sleep(DELAY_S)
    holder.ask("COMMIT")
    if pgbench.wait(20):
        raise NotPlanted("pgbench failed")
    log = (stage.directory / f"pgbench_log.{pgbench.pid}").read_text()
    latencies_us = [int(line.split()[2]) for line in log.splitlines()]
    # The log leaves out the COMMIT above, and the start-up message of each connection. pgbench
    # opens one more than it has clients, and with a script of ours it asks nothing on that one.
    unlogged = 1 + clients + 1
    return RequestLog(f":{server.address}", len(latencies_us) + unlogged, max(latencies_us) * 1000)


@case("incident", "busy+loaded")
def postgres_lock_queue(stage: Stage) -> Culprit:
    """Reads queue behind an ALTER TABLE, which waits for a forgotten reader."""
    server = start(stage)
    reader, migration = stage.connect(server), stage.connect(server)
    pid = int(reader.ask("SELECT pg_backend_pid()"))
    migration.ask(SELECT.format(0))
    stage.record(server, SELECT)
    reader.ask("BEGIN; " + SELECT.format(0))
    stage.background(migration.ask, "ALTER TABLE accounts ADD COLUMN note text")
    time.sleep(DELAY_S)
    reader.ask("COMMIT")
    return Culprit(["lock"], pids=[pid])


@case("incident", "quiet", Symptom(count=12, share=0.5, lead_in=False, requests=16))
def postgres_hot_rows(stage: Stage) -> Culprit:
    """Most of its few updates wait for a batch job, which keeps their rows 370 ms at a time."""
    server = start(stage)
    holder = stage.connect(server)
    pid = int(holder.ask("SELECT pg_backend_pid()"))

    def batch() -> None:
        holder.ask("BEGIN; UPDATE accounts SET balance = 0 WHERE id < 8")
        time.sleep(0.37)
        holder.ask("COMMIT")
    stage.traffic(server, UPDATE, pace=(6, 0.04))
    stage.repeat(0.01, batch)
    stage.watch(server)
    time.sleep(DELAY_S)
    return Culprit(["lock"], pids=[pid], function="XactLockTableWait", breakdown=True)


@case("incident", "quiet", Symptom(slow_s=0.004, longest_s=0.1, count=20, share=0.9))
def postgres_lost_index(stage: Stage) -> Culprit:
    """An index is dropped, and from then on every query scans the table."""
    server = start(stage)
    admin = stage.connect(server)
    admin.ask("CREATE UNLOGGED TABLE orders AS SELECT generate_series(0, 200000) AS id; "
              "CREATE INDEX by_id ON orders (id); ANALYZE orders")
    stage.traffic(server, "SELECT id FROM orders WHERE id = {}", pace=(1, 0.01))
    stage.watch(server)
    admin.ask("DROP INDEX by_id")
    time.sleep(DELAY_S)
    return Culprit(["busy"], kind="shift", function="ExecScan|heap_getnextslot", breakdown=True)
