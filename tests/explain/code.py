#!/usr/bin/env python3
"""Which user stacks go with a stall, and which of their frames are shown."""

from recorded import *

APP, HOLDER, THIRD = Thread("app", 10), Thread("holder", 11, pid=10), Thread("third", 12, pid=10)
LOCK = ("libc.so.6:pthread_mutex_lock", "look_up", "handle")


def locked(kind=MUTEX):
    trace = Recording(APP)
    for cpu, thread in enumerate((APP, HOLDER, THIRD)):
        trace.run(0, thread, cpu)
    trace.futex_wait(100, 400, APP, kind, by=HOLDER)
    trace.end(500)
    return trace


def code(trace):
    return trace.explain().first("code")[0]


@test
def the_victims_wait_the_holders_samples_and_its_release():
    trace = locked()
    trace.wait_stack(100, 400.01, APP, *LOCK)
    trace.samples(101, 400, HOLDER, "rebuild", "maintain")
    trace.stack(400, ("waker", 11, 10), "libc.so.6:pthread_mutex_unlock", "maintain")
    report = trace.explain()
    same(report.first("code", "next_step"), [
        "waited in look_up < handle; holder ran rebuild < maintain, 100% of 75 samples; released in maintain",
        "shorten rebuild, or do it without the lock"])
    same([(row["role"], row["tid"], row["depth"], row["function"], row["is_own"]) for row in report.tables["stacks"]][:4],
         [("victim", 10, 0, "pthread_mutex_lock", False), ("victim", 10, 1, "look_up", True), ("victim", 10, 2, "handle", True),
          ("culprit", 11, 0, "rebuild", True)])


@test
def a_share_is_that_of_the_first_function_shown():
    script = "jit:JS:*hash_password /app.js:2:1"
    trace = locked()
    trace.samples(101, 261, HOLDER, "sha256", "derive", script)
    trace.samples(261, 397, HOLDER, "derive", script)
    trace.samples(397, 400, HOLDER, "sha256", "derive")
    same(code(trace), "holder ran hash_password (app.js:2), 98% of 75 samples")
    trace = locked()
    for caller in range(15):
        trace.samples(101 + 20 * caller, 121 + 20 * caller, HOLDER, "libc.so.6:memcpy", f"copy_{caller}")
    same(re.sub(r"_\d+", "", code(trace)), "holder ran memcpy < copy, 100% of 75 samples")


@test
def a_waker_that_is_held_up_in_the_wakeup_still_gives_its_stack():
    trace = Recording(APP)
    trace.run(0, APP)
    trace.run(0, HOLDER, 1)
    trace.block(100, APP, KERNEL_MUTEX)
    trace.wake(400, APP, by=HOLDER)
    trace.stack(410, ("waker", 11, 10), "maintain")
    trace.run(411, APP)
    trace.end(500)
    same(code(trace), "released in maintain")


@test
def near_misses_other_waits_other_times_and_other_threads():
    trace = locked()
    trace.wait_stack(50, 100.002, APP, "before")
    trace.wait_stack(401, 450, APP, "after")
    trace.samples(0, 100, HOLDER, "early")
    trace.samples(401, 450, HOLDER, "late")
    trace.samples(101, 400, THIRD, "bystander")
    trace.stack(400, ("waker", 12, 10), "hit_by_an_interrupt")
    trace.stack(200, ("waker", 11, 10), "earlier_wakeup")
    trace.stack(400, ("waker", 11, 12), "wakes_another")
    same(code(trace), None)


@test
def a_wait_that_the_budget_left_out_is_said_to_be_and_borrows_from_a_like_one():
    trace = locked()
    trace.stack(300, ("left_out", 7, 300000000))
    has(trace.told(), "left out 7, of waits up to 300 ms")
    trace.futex_wait(10, 90, APP, by=HOLDER)
    trace.wait_stack(10, 90, APP, *LOCK)
    same(code(trace), "waited in look_up < handle (from a similar stall)")
    trace.wait_stack(100, 400, APP, "own")
    lacks(trace.told(), "left out")


@test
def the_hot_function_is_the_innermost_that_half_the_samples_are_in():
    for last, expected in ((220, "keys < serve, 100%"), (300, "match < keys < serve, 66%")):
        trace = locked()
        trace.samples(101, last, HOLDER, "match", "keys", "serve")
        trace.samples(last + 1, 360, HOLDER, "libc.so.6:memcpy", "reply", "keys", "serve")
        trace.samples(361, 400, HOLDER, "keys", "serve")
        has(code(trace), f"holder ran {expected}")


@test
def a_stray_sample_does_not_outweigh_the_run_time_system():
    trace = locked()
    trace.samples(101, 396, HOLDER, "libjvm.so:mark", "libjvm.so:collect")
    trace.samples(397, 400, HOLDER, "main")
    has(code(trace), "holder ran mark < collect, 98%")


@test
def a_holder_that_sleeps_and_hardly_runs():
    trace = locked()
    trace.sleep(110, HOLDER, TIMER)
    trace.resume(399, HOLDER, cpu=1)
    trace.samples(101, 110, HOLDER, "prepare")
    trace.wait_stack(110, 399, HOLDER, "libc.so.6:nanosleep", "back_off")
    same(code(trace), "holder waited back_off")


def slow_request():
    trace, socket = warm_server(APP)
    trace.receive(100, APP, socket)
    return trace, socket


@test
def busy_says_what_the_kernel_was_doing():
    for frames, words in ((("kernel:copy_page_range", "kernel:copy_process", "kernel:do_syscall_64"), ", in fork"),
                          (("kernel:clear_page", "kernel:handle_mm_fault"), ", in page faults"), ((), "")):
        trace, socket = slow_request()
        trace.samples(101, 300, APP, *frames, "save")
        trace.samples(301, 400, APP, "save")
        trace.answer(400, APP, socket)
        report = trace.explain()
        has(report.words()[0], f"own work{words}, after a request")
        same(report.words()[2], "look at save in app")
        same("in the kernel copy_page_range < copy_process" in report.first("code")[0], words == ", in fork")
        same("in the kernel " in trace.output("summary"), bool(frames))


@test
def a_request_that_waits_inside_the_program_shows_all_its_threads():
    trace, socket = slow_request()
    trace.know(HOLDER)
    trace.run(0, HOLDER, 1)
    other = trace.socket(APP, 6, peer="10.0.0.8:1")
    trace.idle(101, APP)
    trace.wait_stack(101, 399, APP, "poll_loop")
    trace.samples(101, 400, HOLDER, "main.rebuild")
    trace.receive(399, APP, other)
    trace.write(399.5, APP, other)
    trace.answer(400, APP, socket)
    same(code(trace), "its process ran main.rebuild, 100% of 75 samples")


@test
def a_stack_shows_that_a_futex_is_a_lock():
    for function, verdicts in (("_ZN3std3sys5Mutex14lock_contended17h0123456789abcdefE", [("app", 300, "lock", "holder")]), ("Condvar::wait", [])):
        trace = locked(CONDITION)
        trace.wait_stack(100, 400, APP, "libc.so.6:syscall", function, "look_up")
        same(trace.explain().verdicts, verdicts)


@test
def a_lock_wait_counts_although_the_switch_after_it_is_missing():
    trace = Recording(APP)
    trace.run(0, APP)
    trace.run(0, HOLDER, 1)
    trace.futex_wait(100, None, APP)
    trace.run(399, Thread("silent", 900))
    trace.futex_wake(400, HOLDER)
    trace.wake(400, APP, HOLDER)
    trace._at(401, lambda: trace.current.update({0: APP}))
    trace.sleep(402, APP)
    same(trace.explain().verdicts, [("app", 300, "lock", "holder")])


@test
def a_thread_of_gos_that_has_nothing_to_run_waits_for_no_lock():
    for function, cause in (("runtime.semasleep", "lock"), ("runtime.stopm", "waiting_on_task")):
        trace, socket = warm_server()
        trace.run(0, other := Thread("other", 11, pid=10), 1)
        trace.receive(100, SERVER, socket)
        trace.futex_wait(100.1, 400, SERVER, CONDITION, by=other)
        trace.wait_stack(100.1, 400, SERVER, "runtime.futex", function)
        trace.answer(400, SERVER, socket)
        same(trace.explain().first("cause"), [cause])


@test
def and_then_its_holder_is_who_woke_the_first_of_its_waiters():
    trace = Recording(APP)
    for cpu, thread in enumerate((APP, HOLDER, THIRD)):
        trace.run(0, thread, cpu)
    trace.futex_wait(50, 399, THIRD, CONDITION, 0x100, by=HOLDER, cpu=2)
    trace.futex_wait(100, 400, APP, CONDITION, by=THIRD)
    trace.wait_stack(100, 400, APP, "runtime.futex", "sync.(*Mutex).lockSlow", "main.lookUp")
    same(trace.explain().first("cause", "culprit_comm", "code"), ["lock", "holder", "waited in main.lookUp"])


@test
def names_as_people_write_them():
    for frames, shown in (
            (("_ZNSt5mutex4lockEv", "_ZN4shop7look_upEi.cold", "handle.isra.0"), "shop::look_up < handle"),
            (("_ZN3std6thread4park17h0123456789abcdefE", "_RNvCs1234_4shop7look_up"), "shop::look_up"),
            (("libc.so.6:read", "libc.so.6:fgets"), "read < fgets"),
            (("", "app:", "named", "app:"), "app+0x10 < named"),
            (("uv_run", "jit:JS:*look_up /srv/my shop/a.js:24:3", "jit:LazyCompile:~emit node:events:1:1", "jit:JS:^ /srv/b.js:7"),
             "look_up (a.js:24) < (anonymous) (b.js:7)"),
            (("jit:void java.lang.Object.wait(long)", "jit:Interpreter", "jit:int a.Shop.lookUp(int, long)", "jit:La/Shop;::serve"),
             "a.Shop.lookUp < a.Shop.serve"),
            (("jit:py::wait:/usr/lib/python3.12/threading.py", "_PyEval", "jit:py::Shop.look_up:/srv/shop.py"), "Shop.look_up (shop.py)"),
            (("python3:take_gil", "jit:py::wait:/usr/lib/python3.12/threading.py:7"), "wait (threading.py:7)"),
            (("net/http.(*Client).Do", "example.com/shop/db.(*Pool[a.b/c.D]).Get", "shop/api.serve"), "db.(*Pool[a.b/c.D]).Get < shop/api.serve")):
        trace = locked()
        trace.wait_stack(100, 400, APP, *frames)
        same(code(trace), f"waited in {shown}")


@test
def made_code_without_a_name_gets_a_hint_or_a_name_later():
    trace = locked()
    trace.wait_stack(100, 400, APP, "libjvm.so:park", "jit:")
    has(trace.told(), "Compiler.perfmap")
    trace.notes.append(note("jit_symbol", 10, "20", "void Shop.lookUp()"))
    same(code(trace), "waited in Shop.lookUp")
    lacks(trace.told(), "Compiler.perfmap")


@test
def a_python_that_could_not_be_read_gets_a_remark():
    for frames, check in ((("python3.8:_PyEval",), has), (("python3.11:_PyEval", "jit:py::f:/srv/a.py:1"), lacks)):
        trace = locked()
        trace.wait_stack(100, 400, APP, *frames)
        check(trace.told(), "CPython 3.9 to 3.14")


@test
def a_name_stays_text():
    trace = locked()
    trace.wait_stack(100, 400, APP, "a\x1b[2J;<script>")
    has(trace.told(), r"a\x1b[2J;<script>")
    has(trace.output("export", "--to", "folded"), r"app;a\x1b[2J:<script>;")
    lacks(trace.output("summary", "--format", "html"), "2J;<script>")


@test
def sleep_and_the_flame_graph_have_the_code():
    trace = locked()
    trace.wait_stack(100, 400, APP, *LOCK)
    for options, table in (((), "reasons"), (("--top",), "sleeps")):
        document = json.loads(trace.output("sleep", "--max-interruptible", "all", "--stacks", "--format", "json", *options))
        row = document["tables"][table][0]
        same([row["code"], row["stack"].endswith(" < look_up < handle")], ["look_up", True])
    has(trace.output("summary", "--format", "html"), "handle;look_up;")
    has(trace.output("export", "--to", "folded"), "app;handle;look_up;pthread_mutex_lock;")


main()
