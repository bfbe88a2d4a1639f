#!/usr/bin/env python3
"""Who the targets and the others are: order, headings, parents, cgroups and titles."""

from recorded import *

APP, OTHER, SHELL = Thread("app", 10), Thread("other", 11), Thread("sh", 5)
CONTAINER = "/system.slice/docker-" + "3f2a9c01b7de" * 5 + "abcd.scope"


def block(trace, start, ms, thread, stack=DISK):
    trace.run(start, thread)
    trace.block(start, thread, stack)
    trace.resume(start + ms, thread)
    trace.sleep(start + ms, thread)


def two_blocks(*targets):
    trace = Recording(*targets)
    block(trace, 1, 10, APP)
    block(trace, 20, 50, OTHER)
    return trace


def victims(trace, *options):
    return [verdict[0] for verdict in trace.explain(*options).verdicts]


@test
def the_target_comes_first_and_the_rest_has_a_heading():
    same([victims(two_blocks(APP)), victims(two_blocks())], [["app", "other"], ["other", "app"]])
    has(two_blocks(APP).told(), "app (10) stalled, for up to 10.0 ms.\n\n#1 app")
    has(two_blocks(APP).told(), "\n\nElsewhere on the machine:\n\n#2 other")
    has(two_blocks(APP, OTHER).told(), "other (11) stalled, for up to 50.0 ms.")
    trace = two_blocks(APP)
    trace.know(OTHER, parent=APP, is_target=True)
    has(trace.told(), "other (11), under app (10), stalled, for up to 50.0 ms.")
    for told in (two_blocks().told(), two_blocks(APP).told("--tid", "11"), two_blocks(APP).told("--at", "100.005")):
        lacks(told, "stalled, for")
        lacks(told, "Elsewhere")


@test
def the_outcome_names_the_process_whose_time_it_gives_even_without_a_cause():
    for own_ms, outcome in ((520, "stalled, for up to 822 ms."), (0, "was held up for 822 ms")):
        trace = Recording(APP)
        trace.know(OTHER, parent=APP, is_target=True)
        block(trace, 1, own_ms, APP)
        block(trace, 600, 822, OTHER, stack=None)
        has(trace.told(), f"other (11), under app (10), {outcome}")


@test
def the_summary_keeps_to_the_targets_and_one_line_on_the_trace():
    trace = two_blocks(APP)
    for part in ("other", "Threads", "discarded"):
        lacks(trace.output("summary"), part)
        has(trace.output("summary", "--limit", "9"), part)
    has(trace.output("summary"), "\n71.0 ms recorded, no event lost. 97% of the targets' time is accounted for.\n")


@test
def a_target_that_was_there_before_and_a_target_cgroup():
    trace = two_blocks(SHELL)
    trace.know(APP, is_target=True)
    same(victims(trace), ["app", "other"])
    trace = two_blocks()
    trace.header.append(note("target_cgroup", "/shop"))
    trace.know(APP, cgroup="/shop/web")
    trace.know(OTHER, cgroup="/shopping")
    same(victims(trace), ["app", "other"])
    has(trace.told(), "The cgroup /shop stalled")


def displacing(ms, target=Thread("app", 10, real_time(5))):
    trace = Recording(target)
    trace.run(100, OTHER)
    trace.sleep(101, OTHER, then=target)
    trace.wake(102, OTHER, cpu=1)
    trace.sleep(102 + ms, target, then=OTHER)
    return trace, target


@test
def a_long_stall_that_the_target_caused_beats_a_short_one_of_its_own():
    for ms, expected in ((400, ["other", "app"]), (50, ["app", "other"])):
        trace, target = displacing(ms)
        block(trace, 1, 5, target)
        same(victims(trace), expected)
        lacks(trace.told(), "Elsewhere")
    has(displacing(50)[0].told(), " ms.\n\nIt held up another program:\n\n#1 other")
    has(displacing(50)[0].told(), "app (10) did not stall: ")
    has(displacing(49)[0].told(), " ms.\n\nElsewhere on the machine:")


@test
def a_client_that_waits_for_the_target_is_elsewhere():
    trace = Recording(APP)
    trace.run(0, APP, 1)
    trace.run(0, OTHER)
    trace.block(1, OTHER)
    trace.resume(401, OTHER, APP)
    has(trace.told(), "Elsewhere on the machine:\n\n#1 other")


@test
def lrec_is_a_victim_only_when_asked_for_and_owns_up():
    trace = two_blocks()
    trace.notes.append(note("own", OTHER.tid))
    same([victims(trace), victims(trace, "--tid", "11")], [["app"], ["other"]])
    trace.run(100, APP)
    trace.run(101, OTHER)
    trace.sleep(201, OTHER, then=APP)
    has(trace.explain().words()[0], "it lost CPU 0 to other (11, lrec itself)")
    same(trace.explain().words()[2], "keep lrec's writers off CPU 0 with --threads")


@test
def who_gives_titles_parents_units_and_containers():
    for cgroup, place in ((CONTAINER, ", in container 3f2a9c01b7de"), ("/a.slice/b.service/c", ", in unit b.service"),
                          ("/user@0.service/run.scope", ", in unit run.scope"), ("/batch", ", in cgroup /batch"), ("/", "")):
        trace, target = displacing(400)
        trace.know(SHELL)
        trace.know(target, parent=SHELL, title="app: worker 3", cgroup="/")
        trace.know(OTHER, parent=SHELL, title="/bin/other", cgroup=cgroup)
        who = f'other (11) was under sh (5){place}; app (10) was last running as "app: worker 3", under sh (5)'
        same(trace.explain().first("who", "cgroup", "culprit_cgroup"), [who, cgroup, "/"])
    has(trace.told(), f"   who: {who}\n")


@test
def a_process_that_began_later_has_its_title_from_the_end():
    trace = Recording(SHELL)
    trace.run(0, SHELL)
    trace.create(0, APP, SHELL)
    trace.sleep(0, SHELL)
    block(trace, 1, 10, APP)
    trace.run(20, SHELL)
    trace.sleep(30, SHELL)
    trace.scan(50, ("process", 10, 5, "/", 1, "app: late"))
    trace.end(51)
    same(trace.explain().first("who"), ['app (10) was last running as "app: late"'])


@test
def tree_and_cgroup_take_descendants_in_every_report():
    trace = two_blocks()
    trace.know(SHELL)
    trace.know(APP, parent=SHELL, cgroup="/shop/web")
    trace.know(OTHER, cgroup="/shopping")
    for options in (("--tree", "5"), ("--tree", "3,10"), ("--cgroup", "/shop"), ("--cgroup", "/sys/fs/cgroup/shop/web/"), ("--cgroup", "shop")):
        same(victims(trace, *options), ["app"], options)
        same([row["comm"] for row in json.loads(trace.output("sleep", "--format", "json", *options))["tables"]["threads"]], ["app"])
    same([victims(trace, "--pid", "5"), len(victims(trace, "--cgroup", "/"))], [[], 2])
    has(trace.analyze("explain", "--cgroup", "../x").stderr, "a cgroup's path, such as")


@test
def a_process_that_is_moved_changes_its_cgroup():
    for root, expected in ((0, ["other"]), (3, [])):
        trace = two_blocks()
        trace.run(15, SHELL, 1)
        trace.fire(20, SHELL, "cgroup_attach_task", dst_root=root, pid=11, dst_path="/batch")
        trace.know(OTHER)
        same(victims(trace, "--cgroup", "/batch"), expected)


@test
def a_worker_is_never_merged_with_its_parent():
    twins = [Thread("app", 10 + number) for number in range(3)]
    trace = Recording()
    for number, thread in enumerate(twins):
        trace.know(thread, parent=twins[0] if number else None)
        block(trace, 1 + 100 * number, 10 + number, thread)
    same([(row["tid"], row["occurrences"]) for row in trace.explain().stalls], [(12, 2), (10, 1)])


def behind_compilers(shares, parent_of_app=None):
    make, trace, now = Thread("make", 20), Recording(), 1
    trace.know(SHELL)
    trace.know(make, parent=SHELL)
    trace.know(APP, parent=parent_of_app or SHELL)
    trace.run(0, APP)
    for number, ms in enumerate(shares):
        driver, compiler = Thread("gcc", 30 + number), Thread("cc1", 50 + number)
        trace.know(driver, parent=make if ms > 0 else SHELL)
        trace.know(compiler, parent=driver)
        trace.run(now, compiler)
        now += abs(ms)
    trace.run(now, APP)
    return trace.explain("--tid", "10")


@test
def many_compilers_are_one_make():
    same(behind_compilers([4, 3, 3, 3]).words()[0], "preempted: it lost CPU 0 to the processes under make (20)")
    same(behind_compilers([7, 3]).first("culprit_tid"), [50])
    same(behind_compilers([4, 3, -3, -3]).first("culprit_tid"), [50])
    same(behind_compilers([4, 3, 3, 3], Thread("make", 20)).first("culprit_tid"), [50])


@test
def a_sleep_from_before_the_recording_leads_to_its_waker():
    disk = Thread("disk", 12)
    trace = Recording()
    trace.run(0, APP)
    trace.block(1, APP)
    trace.run(0, disk, 1)
    trace.resume(100, OTHER, disk, 2)
    trace.resume(100, APP, OTHER)
    same(trace.explain().verdicts, [("app", 99, "waiting_on_task", "disk")])
    threads = json.loads(trace.output("summary", "--format", "json"))["tables"]["threads"]
    same([row["sleeping_ns"] for row in threads if row["comm"] == "app"], [0])
    trace.lose(50, 3)
    same(trace.explain().verdicts, [])


@test
def a_target_that_was_blocked_or_stopped_from_the_start():
    for state, target, expected in (("D", APP, "unknown"), ("T", APP, "stopped"), ("t", APP, "stopped"), ("S", APP, None), ("D", OTHER, None)):
        for woken in (False, True):
            trace = Recording(target)
            trace.know(APP, state)
            trace.resume(299, APP) if woken else trace.end(299)
            same([(row["cause"], row["duration_ns"], row["kind"]) for row in trace.explain().stalls],
                 [(expected, 300e6, "wait" if woken else "hang")] if expected else [], state)


@test
def far_shorter_stalls_elsewhere_are_not_told():
    trace = Recording(APP)
    block(trace, 1, 200, APP)
    block(trace, 300, 19, OTHER)
    same(victims(trace), ["app", "other"])
    lacks(trace.told(), "Elsewhere")
    has(trace.told("--limit", "0"), "Elsewhere")


main()
