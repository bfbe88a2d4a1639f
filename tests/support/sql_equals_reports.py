"""Usage: sql_equals_reports.py TRACE [OPTION...]. Prints the reports whose figures SQL reproduces from single intervals."""
import json
import subprocess
import sys

trace, options = sys.argv[1], sys.argv[2:]
FIGURES = "count(*) AS count, sum(duration_ns) AS total_ns, max(duration_ns) AS max_ns"
STATES = ", ".join(f"coalesce(sum(duration_ns) FILTER (WHERE state = '{state}'), 0) AS {state}_ns"
                   for state in ("running", "runnable", "sleeping", "blocked"))
# The report, its table, and the query.
CHECKS = [
    ("wakeup", "threads", f"SELECT tid, {FIGURES} FROM wakeups GROUP BY 1"),
    ("timer", "threads", f"SELECT tid, {FIGURES} FROM timers GROUP BY 1"),
    ("sleep --max-interruptible all", "threads", f"SELECT tid, {FIGURES} FROM sleeps GROUP BY 1"),
    ("syscalls", "syscalls", f"SELECT tid, syscall, {FIGURES} FROM calls GROUP BY 1, 2"),
    ("requests", "endpoints", f"SELECT pid, direction, {FIGURES} FROM requests GROUP BY 1, 2"),
    ("block", "operations", f"SELECT device, operation, {FIGURES} FROM block_requests GROUP BY 1, 2"),
    ("irq", "softirqs", f"SELECT number AS vector, {FIGURES} FROM irqs WHERE kind = 'softirq' GROUP BY 1"),
    ("irq", "irqs", f"SELECT name, {FIGURES} FROM irqs WHERE kind != 'softirq' GROUP BY 1"),
    ("pairs", "pairs", f"SELECT name, {FIGURES} FROM spans GROUP BY 1"),
    ("cpu", "threads", f"SELECT tid, {STATES} FROM states GROUP BY 1"),
    ("explain", "stalls", "SELECT rank, cause, tid, duration_ns, occurrences FROM stalls"),
]


def tables(*arguments):
    done = subprocess.run(["lrec-analyze", *arguments, "--format", "json", "--limit", "0", trace], capture_output=True)
    return json.loads(done.stdout)["tables"] if done.returncode == 0 else done.stderr


def summed(rows, columns):
    """A report has a row for each thread that had a tid, and for each address."""
    figures = [name for name in columns if name.endswith("_ns") or name == "count"]
    sums = {}
    for row in rows:
        group = sums.setdefault(tuple(row[name] for name in columns if name not in figures), dict.fromkeys(figures, 0))
        for name in figures:
            group[name] = max(group[name], row[name] or 0) if name == "max_ns" else group[name] + row[name]
    return {key: group for key, group in sums.items() if any(group.values())}


for report, table, query in CHECKS:
    told = tables(*report.split(), *(options if report == "syscalls" else []))
    told = told[table] if isinstance(told, dict) else []
    asked = tables("sql", *options, query)
    assert isinstance(asked, dict), asked
    (asked,) = asked.values()
    untimed = {(row["pid"], row["direction"]) for row in told if row.get("multiplexed")}
    told, asked = ([row for row in rows if (row.get("pid"), row.get("direction")) not in untimed] for rows in (told, asked))
    asked = asked if summed(asked, asked[0] if asked else []) else []
    assert bool(asked) == bool(told), f"{report}: {len(told)} rows, and SQL has {len(asked)}"
    if told:
        expected, found = summed(told, asked[0]), summed(asked, asked[0])
        wrong = {key: (expected.get(key), found.get(key)) for key in expected | found if expected.get(key) != found.get(key)}
        assert not wrong, f"{report}: {len(wrong)} rows differ, such as {next(iter(wrong.items()))}"
        print(report.split()[0])
