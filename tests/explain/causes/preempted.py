#!/usr/bin/env python3
"""A thread is runnable while another has the CPU."""

from scenario import *

APP, HOG = Thread("app", 10), Thread("hog", 11)


def behind(hog, ms=20, app=APP):
    trace = Trace()
    trace.run(0, app)
    trace.sleep(1, app, then=hog)
    trace.wake(10, app)
    trace.sleep(10 + ms, hog, then=app)
    return trace


@test
def hit():
    report = behind(HOG).explain()
    same(report.verdicts, [("app", 20, "preempted", "hog")])
    same(report.path, [("app", "runnable", 20, "CPU 0 held by hog (11)")])
    same(report.words(), ["preempted: it lost CPU 0 to hog (11)", "observed: 100% of the stall",
                          "CPU 0 has too much to do: renice or move hog ('lrec analyze cpu' shows "
                          "the load)"])


@test
def near_miss_a_wait_just_under_the_threshold():
    same(behind(HOG, 4.999).explain().verdicts, [])
    same(behind(HOG, 5).explain().verdicts, [("app", 5, "preempted", "hog")])


@test
def unfinished():
    trace = Trace()
    trace.run(0, APP)
    trace.run(1, HOG)
    trace.end(21)
    same(trace.explain().verdicts, [("app", 20, "preempted", "hog")])
    has(trace.told(), "#1 app (10) waited for a CPU at least 20.0 ms at 100.001000\n")


@test
def advice_follows_the_priorities():
    def advice(app_prio, hog_prio):
        return behind(Thread("hog", 11, hog_prio), app=Thread("app", 10, app_prio)).explain().words()[2]

    has(advice(120, 110), "raise the priority of app above that of hog")
    has(advice(real_time(10), real_time(20)), "raise the priority of app above that of hog")
    has(advice(real_time(10), 120), "keep hog off CPU 0, or boot with preempt=full")
    has(advice(110, 120), "CPU 0 has too much to do")


@test
def priorities_are_given_as_users_set_them():
    for prio, said in ((-1, ", deadline"), (0, ", RT 99"), (98, ", RT 1"), (100, ", nice -20"),
                       (139, ", nice 19")):
        has(behind(Thread("hog", 11, prio)).explain().words()[0], f"hog (11{said})")


@test
def the_largest_holder_is_found_among_any_number():
    for others in (6, 8, 100):
        trace, brief, now = Trace(), Thread("brief", 12), 10
        trace.run(0, APP)
        trace.sleep(1, APP)
        trace.wake(now, APP)
        for number in range(others):
            trace.run(now, Thread(f"other{number}", 100 + number))
            now += 2
        for _ in range(100):
            trace.run(now, HOG)
            trace.run(now + 1, brief)
            now += 1.01
        trace.run(now, APP)
        same(trace.explain("--tid", "10").path,
             [("app", "runnable", 2 * others + 101, "CPU 0 held by many, such as hog (11)")])


@test
def the_workers_of_a_pool_outweigh_a_thread_that_ran_longer_than_each():
    trace = Trace()
    trace.run(0, APP)
    trace.sleep(1, APP)
    trace.wake(10, APP)
    trace.run(10, HOG)
    for number in range(100):
        trace.run(20 + number, Thread("worker", 100 + number))
    trace.run(120, APP)
    same(trace.explain("--tid", "10").first("culprit_comm"), ["worker"])


main()
