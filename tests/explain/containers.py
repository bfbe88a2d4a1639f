#!/usr/bin/env python3
"""Containers and pods: their names in verdicts and columns, as targets, and as filters."""

import json
import sqlite3
import tempfile

from recorded import Recording, note
from scenario import DISK, Thread, has, lacks, main, same, test

API, CRUNCH, SHIM = Thread("api", 10), Thread("crunch", 11), Thread("shim", 5)
WEB, BATCH, AGAIN, SANDBOX = (digits * 16 for digits in ("ab12", "db34", "ef56", "0a78"))


def cgroup_of(container):
    return f"/kubepods.slice/kubepods-pod1.slice/cri-containerd-{container}.scope"


def place(trace, thread, container, name="", pod="", inner_pid=1):
    trace.known[thread.tid] = note("task", thread.tid, thread.tid, thread.name, 0, "S")
    trace.notes += [note("container", container, name, pod),
                    note("process", thread.tid, SHIM.tid, cgroup_of(container), 0, "", inner_pid)]


def starved(*target, names=("nginx", "shop/web-0", "job", "batch/night")):
    trace = Recording()
    trace.header += [note("target_container", *target)] if target else []
    trace.know(SHIM)
    place(trace, API, WEB, *names[:2], inner_pid=7)
    place(trace, CRUNCH, BATCH, *names[2:])
    trace.run(1, CRUNCH)
    trace.wake(2, API)
    trace.sleep(402, CRUNCH, then=API)
    trace.sleep(403, API)
    return trace


def block(trace, start, ms, thread):
    trace.run(start, thread)
    trace.block(start, thread, DISK)
    trace.resume(start + ms, thread)
    trace.sleep(start + ms, thread)


def victims(trace, *options):
    return sorted({verdict[0] for verdict in trace.explain(*options).verdicts})


COLUMNS = ("container", "pod", "inner_pid", "culprit_container", "culprit_pod", "culprit_inner_pid")


@test
def the_victim_and_its_neighbour_are_named_as_their_owners_know_them():
    trace = starved("nginx", "shop/web-0")
    same(trace.explain().first(*COLUMNS), ["nginx", "shop/web-0", 7, "job", "batch/night", 1])
    same(trace.explain().first("verdict", "who", "next_step"), [
        "preempted: it lost CPU 0 to crunch (11) in container job of pod batch/night",
        "api (10) was pid 7 in container nginx of pod shop/web-0; "
        "crunch (11) was pid 1 in container job of pod batch/night",
        "limit the CPU of container job of pod batch/night, lower its weight, "
        "or keep it off CPU 0"])
    has(trace.told(), "Container nginx of pod shop/web-0 stalled")
    has(starved("", "shop/web-0").told(), "Pod shop/web-0 stalled")


@test
def one_without_a_name_goes_by_its_id_and_a_monitor_is_in_none():
    trace = starved(WEB[:12], "", names=("",) * 4)
    same(trace.explain().first("is_target", *COLUMNS),
         [True, WEB[:12], None, 7, BATCH[:12], None, 1])
    trace.notes.append(note("process", 11, 5, f"/machine.slice/libpod-conmon-{BATCH}.scope", 0, ""))
    same(trace.explain().first("culprit_container"), [None])
    trace.notes.append(note("process", 11, 5, f"/docker/{AGAIN}/kubepods/{BATCH}/within", 0, ""))
    same(trace.explain().first("culprit_container"), [BATCH[:12]])


@test
def a_thread_of_the_same_container_is_no_neighbour():
    trace = starved("nginx", "shop/web-0")
    place(trace, CRUNCH, WEB, inner_pid=8)
    same(trace.explain().first("verdict", "culprit_container"),
         ["preempted: it lost CPU 0 to crunch (11)", "nginx"])


@test
def a_limit_is_the_containers():
    trace = Recording()
    place(trace, API, WEB, "nginx")
    trace.notes += [note("cgroups", 0), note("quota", cgroup_of(WEB), 1, 0)]
    trace.wake(1, API)
    trace.run(301, API)
    trace.sleep(302, API)
    same(trace.explain().first("cause", "next_step"),
         ["throttled", "raise the CPU limit of container nginx"])


def restarting():
    """nginx starts again under a new id, whose name is found only after its stall."""
    trace, second, pause = Recording(), Thread("second", 12), Thread("pause", 13)
    trace.header.append(note("target_container", "nginx", "shop/web-0"))
    place(trace, API, WEB, "nginx", "shop/web-0")
    place(trace, pause, SANDBOX, "", "shop/web-0")
    place(trace, CRUNCH, BATCH, "nginx", "test/web-0")
    for start, thread in ((1, API), (60, CRUNCH), (120, pause)):
        block(trace, start, 50, thread)
    trace.run(200, SHIM)
    trace.create(200, second, SHIM)
    trace.fire(200, SHIM, "cgroup_attach_task", dst_root=0, pid=12, dst_path=f"/pods/{AGAIN}")
    trace.sleep(201, SHIM)
    block(trace, 201, 50, second)
    trace.scan(300, ("container", AGAIN, "nginx", "shop/web-0"))
    return trace


@test
def a_target_is_followed_through_a_restart():
    stalls = json.loads(restarting().output("explain", "--format", "json"))["tables"]["stalls"]
    same({row["comm"]: row["is_target"] for row in stalls},
         {"api": True, "second": True, "crunch": False, "pause": False})


@test
def filters_take_names_pods_and_ids():
    for options, expected in ((("--pod", "shop/web-0"), ["api", "pause", "second"]),
                              (("--pod", "shop/web-0", "--container", "nginx"), ["api", "second"]),
                              (("--container", WEB), ["api"]),
                              (("--container", BATCH[:4]), ["crunch"])):
        same(victims(restarting(), *options), expected, options)
    tables = json.loads(starved().output("cpu", "--pod", "night", "--format", "json"))["tables"]
    same([row["comm"] for row in tables["threads"]], ["crunch"])


@test
def a_name_that_matches_nothing_or_several_lists_what_there_is():
    shop = [f"{container[:12]}  --container nginx  --pod shop/web-0" for container in (WEB, AGAIN)]
    everything = [*shop, f"{BATCH[:12]}  --container nginx  --pod test/web-0"]
    for options, problem in ((("--container", "nginx"), "several"),
                             (("--pod", "web-0"), "several"),
                             (("--container", "db"), "nothing"),
                             (("--pod", "shop/web"), "nothing")):
        result = restarting().analyze("explain", *options)
        first, *listed = result.stderr.splitlines()
        same([result.returncode, [line.removeprefix("lrec:").strip() for line in listed]],
             [1, everything], options)
        has(first, f"{' '.join(options)} matches {problem} in ")
    has(two_plain().analyze("explain", "--container", "web").stderr,
        "no container is known there")


def two_plain():
    trace = Recording(API)
    block(trace, 1, 50, API)
    block(trace, 60, 50, CRUNCH)
    return trace


@test
def a_recording_of_an_earlier_release_has_only_ids():
    trace = two_plain()
    trace.know(API, cgroup=cgroup_of(WEB))
    same(victims(trace, "--container", WEB[:12]), ["api"])
    same(trace.explain().first(*COLUMNS[:3]), [WEB[:12], None, None])


@test
def in_a_pid_namespace_a_pid_is_first_the_users_own():
    trace = two_plain()
    trace.header.append(note("local_pid", API.tid, CRUNCH.tid))
    has(trace.told(), "api (11, or 10 on the host) stalled")
    for option in ("--pid", "--tree"):
        same([victims(trace, option, "11"), victims(trace, option, "10")], [["api"], ["api"]])


@test
def names_stay_text():
    told = starved(names=("a\x1b[2J", "b/\x07", "", "")).told()
    lacks(told, "\x1b")
    lacks(told, "\x07")


@test
def a_database_without_the_columns_takes_new_rows():
    with tempfile.TemporaryDirectory() as directory:
        path = f"{directory}/old.db"
        two_plain().output("export", "--to", "sqlite", "-o", path)
        with sqlite3.connect(path) as database:
            for column in COLUMNS:
                database.execute(f"ALTER TABLE stalls DROP COLUMN {column}")
        starved().output("export", "--to", "sqlite", "-o", path)
        with sqlite3.connect(path) as database:
            rows = list(database.execute("SELECT container, pod, inner_pid FROM stalls ORDER BY 1"))
    same(rows, [(None, None, None)] * 2 + [("nginx", "shop/web-0", 7)])


main()
