#!/usr/bin/env python3
"""A command's verdict, for each kind of slow command."""

from made_command import ENOENT, Command
from recorded import CONDITION, Socket
from scenario import (DISK, EPOLL, FULL_PIPE, FUTEX, PIPE, SOCKET, Thread, has, lacks, main, same,
                      test)


def build(beside_ms=0):
    """Two compilers, then a generator, then a compiler again."""
    trace = Command("make", "make all")
    make = trace.main
    small, large = trace.spawn(1, "cc1", make, 1), trace.spawn(1, "cc1", make, 2)
    trace.reap(1, 60, make, small)
    trace.reap(60, 101, make, large)
    if beside_ms:
        download = trace.spawn(101, "sleep", make, 3)
        trace.nap(101, 101 + beside_ms, download)
        trace.exit(101 + beside_ms, download)
    shell = trace.spawn(101, "sh", make, 1)
    generator = trace.spawn(101, "gentable", shell, 2, title="gentable /src/words.txt")
    trace.samples(104, 900, generator, "search", "main")
    trace.reap(101, 901, shell, generator)
    trace.reap(101, 901, make, shell)
    trace.reap(901, 1000, make, trace.spawn(901, "cc1", make, 1))
    trace.exit(1000, make)
    return trace


@test
def a_serial_step_leads_a_build():
    trace = build()
    same(trace.sums(), [("gentable", "busy", 800), ("cc1", "busy", 199), ("make", "busy", 1)])
    same(trace.first("function", "lineage", "count", "saving_ns"),
         ["search", "make > sh > gentable", 1, 800_000_000])
    same(trace.rows()[1]["count"], 3)
    for words in ("make all took 1.00 s, and used 1.1 of", "gentable words.txt, computing",
                  "in search, 100%", "a higher -j cannot", "save up to 800 ms"):
        has(trace.verdict(), words)
    lacks(trace.verdict(), "make, computing")


@test
def work_beside_a_step_limits_what_removing_it_saves():
    trace = build(beside_ms=600)
    saving_ms = trace.first("saving_ns")[0] / 1e6
    # It is 200 ms if the last compiler needs the download, and 399 ms if not.
    same(200 < saving_ms < 400, True, saving_ms)
    has(trace.verdict(), "600 ms of other work ran beside it, and would take over")


@test
def folders_and_temporary_files_do_not_hide_the_source():
    trace = Command("make")
    title = "cc1plus /src/validate.cpp CMakeFiles/application.dir/ /tmp/cc1SIYsC.s"
    trace.reap(0, 500, trace.main, trace.spawn(0, "cc1plus", trace.main, 1, title=title))
    trace.exit(500, trace.main)
    has(trace.verdict(), "cc1plus validate.cpp, computing")


@test
def one_large_file_is_named_among_many_runs():
    trace = Command("make")
    for number, (start, end) in enumerate([(0, 20), (20, 40), (40, 500)]):
        compiler = trace.spawn(start, "cc1", trace.main, 1, title=f"cc1 src/part{number}.c")
        trace.reap(start, end, trace.main, compiler)
    trace.exit(500, trace.main)
    has(trace.verdict(), "cc1 part2.c, computing, mostly 1 of 3 runs")
    same(trace.first("pid"), [None])


@test
def a_programs_input_is_the_first_file_that_is_no_library():
    trace = Command("solc")
    for fd, path in enumerate(["/app/libz.so.1", "/app/plugin.so", "/src/Token.sol"], 3):
        trace.open(fd, trace.main, fd, path)
        trace.call(fd, fd, trace.main, "read", 100, fd=fd)
    trace.exit(500, trace.main)
    has(trace.verdict(), "solc (Token.sol), computing")


@test
def a_build_that_leaves_cores_idle_is_told_to_use_them():
    trace = Command("make")
    trace.stranger("other", 3)
    for start in range(0, 500, 100):
        trace.reap(start, start + 100, trace.main, trace.spawn(start, "cc1", trace.main, 1))
    trace.exit(500, trace.main)
    has(trace.verdict(), "give it -j4")
    has(trace.verdict(), "That can save up to 375 ms.")


@test
def a_make_under_another_may_lack_its_jobs():
    trace = Command("make")
    shell = trace.spawn(0, "sh", trace.main, 3)
    inner = trace.spawn(0.5, "make", shell, 2)
    for start in range(1, 500, 100):
        trace.reap(start, start + 100, inner, trace.spawn(start, "cc1", inner, 1))
    trace.reap(0.5, 501, shell, inner)
    trace.reap(0, 501, trace.main, shell)
    trace.exit(501, trace.main)
    has(trace.verdict(), "starts the inner make as $(MAKE)")


@test
def a_run_that_stands_out_is_named_although_the_others_take_longer_together():
    trace = Command("make")
    for start, end in [(0, 400), *((start, start + 100) for start in range(400, 1000, 100))]:
        compiler = trace.spawn(start, "cc1", trace.main, 1, title=f"cc1 part{start}.c")
        trace.reap(start, end, trace.main, compiler)
    trace.exit(1000, trace.main)
    has(trace.verdict(), "the longest, cc1 part0.c, computed for 400 ms")


@test
def a_retry_loop_has_its_count_and_its_script():
    trace = Command("deploy.sh")
    script = trace.spawn(0, "wait-for-db.sh", trace.main, 1)
    for start in range(0, 600, 50):
        sleep = trace.spawn(start, "sleep", script, 2)
        trace.nap(start + 1, start + 50, sleep)
        trace.reap(start, start + 50, script, sleep)
    trace.reap(0, 600, trace.main, script)
    trace.exit(600, trace.main)
    same(trace.sums(), [("sleep", "sleep", 588), ("sleep", "busy", 12)])
    has(trace.verdict(), "sleep, sleeping, 12 times")
    has(trace.verdict(), "look at the loop that sleeps in wait-for-db.sh")


@test
def a_loop_that_polls_for_a_job_names_the_job():
    trace = Command("hook.sh")
    job = trace.spawn(0, "perl", trace.main, 1, title="perl lint.pl")
    for start in range(0, 600, 50):
        sleep = trace.spawn(start, "sleep", trace.main, 2)
        trace.nap(start + 1, start + 50, sleep)
        trace.reap(start, start + 50, trace.main, sleep)
    trace.exit(590, job)
    trace.exit(600, trace.main)
    has(trace.verdict(), "may only poll for perl lint.pl, which computed for 590 ms")


@test
def a_script_that_does_little_but_fork_is_told_so():
    trace = Command("conv.sh")
    for start in range(0, 600, 2):
        child = trace.spawn(start + 1.5, "tr", trace.main, 1)
        trace.reap(start + 1.5, start + 2, trace.main, child)
    trace.exit(600, trace.main)
    has(trace.verdict(), "have conv.sh start fewer processes: it started 300.")


@test
def more_tiny_processes_than_the_model_remembers_are_one_row():
    trace = Command("rename.sh")
    for start in range(0, 3000, 2):
        child = trace.spawn(start + 0.5, "basename", trace.main, 1)
        trace.reap(start + 0.5, start + 2, trace.main, child)
    trace.exit(3000, trace.main)
    same(trace.sums(), [("basename", "busy", 2250), ("rename.sh", "busy", 750)])
    has(trace.verdict(), "1,500 runs")
    has(trace.verdict(), "start basename less often from rename.sh")


@test
def the_slowest_stage_leads_a_pipeline():
    trace = Command("sh")
    cat, xz, digest = (trace.spawn(0, name, trace.main, cpu)
                       for cpu, name in enumerate(["cat", "xz", "md5sum"], 1))
    for start in range(0, 400, 20):
        trace.wait(start + 1, start + 20, cat, FULL_PIPE, xz)
        trace.wait(start + 2, start + 20, digest, PIPE, xz)
    trace.exit(400, cat)
    trace.exit(400, xz)
    trace.reap(0, 402, trace.main, digest)
    trace.exit(402, trace.main)
    same(trace.sums(), [("xz", "busy", 400), ("md5sum", "busy", 2)])
    has(trace.verdict(), "the other stages of its pipeline wait for it")


@test
def calls_in_a_row_name_their_peer_even_if_it_is_on_this_machine():
    for is_local in (False, True):
        trace = Command("client")
        client = trace.main
        server = trace.stranger("db", 1) if is_local else None
        socket = trace.socket(client, 5, "out", "10.0.0.7:5000", "10.0.0.1:5432")
        for start in range(0, 600, 10):
            trace.write(start + 1, client, socket)
            trace.call(start + 1, None, client, "read", fd=5)
            trace.sleep(start + 1, client, SOCKET)
            trace.arrive(start + 10, socket, server, client)
            trace.read(start + 10, client, socket, entered=True)
        trace.exit(600, client)
        same(trace.sums(), [("client", "remote", 540), ("client", "busy", 60)])
        same(trace.first("resource", "count", "behind"), ["10.0.0.1:5432", 60, server and "db"])
        has(trace.verdict(), "make fewer calls to 10.0.0.1:5432")


@test
def an_answer_in_parts_is_one_call_even_if_another_thread_asked():
    trace = Command("client")
    poller = trace.thread(0, trace.main, 1)
    socket = trace.socket(trace.main, 5, "out", "10.0.0.7:5000", "10.0.0.1:80")
    for start in range(0, 200, 20):
        trace.write(start, trace.main, socket)
        trace.sleep(start, trace.main, FUTEX)
        for part in (start, start + 10):
            trace.idle(part, poller)
            trace.receive(part + 10, poller, socket, cpu=1)
        trace.go_on(start + 20, trace.main, poller)
    trace.exit(200, poller)
    trace.exit(200, trace.main)
    same(trace.first("cause", "resource", "count", "share"), ["remote", "10.0.0.1:80", 10, 1])


@test
def a_resolver_that_never_answers_is_a_peer_and_no_sleep():
    trace = Command("curl")
    curl = trace.main
    trace.call(1, 1, curl, "socket", 5, family=2, kind=2)
    trace.call(1, None, curl, "connect", fd=5)
    trace.fire(1, curl, "fib_table_lookup", dst=bytes([10, 0, 0, 2]), dport=53)
    trace.call(None, 1, curl, "connect")
    for start in (1, 501):
        trace.write(start, curl, Socket(5))
        trace.call(start, None, curl, "poll")
        trace.wait(start, start + 500, curl, "do_sys_poll")
        trace.call(None, start + 500, curl, "poll")
    trace.exit(1001, curl)
    same(trace.first("cause", "resource", "count"), ["remote", "10.0.0.2:53", 2])
    has(trace.verdict(), "waiting for 10.0.0.2:53 (DNS), 2 times")


@test
def a_sync_is_one_step_however_often_it_runs_and_blocks():
    trace = Command("journal")
    writer = trace.main
    trace.open(0, writer, 3, "/data/journal.log")
    for start in range(0, 500, 5):
        trace.call(start + 1, None, writer, "fsync", fd=3)
        for offset, stack in ((2, DISK), (3.5, "jbd2_log_wait_commit")):
            trace.block(start + offset, writer, stack)
            trace.go_on(start + offset + 1, writer)
        trace.call(None, start + 5, writer, "fsync")
    trace.exit(500, writer)
    same(trace.sums(), [("journal", "block_io", 400), ("journal", "busy", 100)])
    same(trace.first("call", "resource", "count"), ["fsync", "/data/journal.log", 100])
    has(trace.verdict(), "in fsync of /data/journal.log, 100 times")


@test
def so_is_a_write_to_a_file_that_syncs_each_one():
    trace = Command("dd")
    for start in range(0, 100, 5):
        trace.call(start + 1, start + 5, trace.main, "write", 4096, fd=1)
        trace.block(start + 3, trace.main, f"{DISK} ext4_sync_file vfs_write")
        trace.go_on(start + 4, trace.main)
    trace.exit(100, trace.main)
    same(trace.sums(), [("dd", "block_io", 78), ("dd", "busy", 22)])
    same(trace.first("call", "count"), ["write", 20])
    has(trace.verdict(), "sync less often")


@test
def a_sync_whose_call_is_missing_is_known_by_its_stack():
    trace = Command("journal")
    for start in range(0, 500, 5):
        trace.block(start + 1, trace.main, f"{DISK} do_fsync __x64_sys_fsync")
        trace.wake(start + 4.5, trace.main)
        trace.run(start + 5, trace.main)
    trace.exit(500, trace.main)
    same(trace.sums(), [("journal", "block_io", 400), ("journal", "busy", 100)])
    same(trace.first("call"), ["fsync"])


@test
def and_its_computing_by_the_samples():
    trace = Command("journal")
    for start in range(0, 1000, 100):
        trace.samples(start, start + 20, trace.main, "encode", "main")
        trace.samples(start + 20, start + 80, trace.main, "kernel:submit_bio", "kernel:do_fsync",
                      "main")
        trace.block(start + 80, trace.main, f"{DISK} do_fsync __x64_sys_fsync")
        trace.go_on(start + 100, trace.main)
    trace.exit(1000, trace.main)
    same(trace.sums(), [("journal", "block_io", 800), ("journal", "busy", 200)])
    same(trace.first("call"), ["fsync"])


@test
def lost_events_do_not_leave_a_thread_in_its_sync():
    trace = Command("journal")
    trace.call(10, None, trace.main, "fsync", fd=3)
    trace.lose(11, 0)
    trace.call(20, None, trace.stranger("other", 1), "read")
    trace.event(20, trace.main, "tick: n=1")
    trace.nap(30, 500, trace.main)
    trace.exit(500, trace.main)
    same(trace.sums()[0], ("journal", "sleep", 470))


@test
def failed_lookups_have_their_call_error_and_count():
    trace = Command("python3")
    for number in range(1200):
        trace.call(number / 4, number / 4 + 0.1, trace.main, "newfstatat", ENOENT)
    trace.exit(300, trace.main)
    same(trace.first("cause", "call"), ["busy", "newfstatat"])
    has(trace.verdict(), "1,200 calls of newfstatat that failed with ENOENT, 120 ms in all")


@test
def turns_at_a_mutex_are_the_locks_time_in_both_threads():
    trace = Command("count")
    workers = [trace.thread(0, trace.main, cpu) for cpu in (1, 2)]
    for turn in range(40):
        holder, waiter = workers[turn % 2], workers[1 - turn % 2]
        trace.lock_wait(10 * turn + 1, 10 * turn + 10, waiter, holder)
        trace.samples(10 * turn + 2, 10 * turn + 10, holder, "update_table", "work")
        trace.wait_stack(10 * turn + 1, 10 * turn + 10, waiter, "libc.so.6:__lll_lock_wait", "add")
    trace.exit(400, workers[1])
    trace.lock_wait(0, 400, trace.main, workers[0], 0x8000, CONDITION)
    trace.exit(400, workers[0])
    trace.exit(400, trace.main)
    same(trace.sums(), [("count", "lock", 360), ("count", "busy", 40)])
    for words in ("held in update_table", "taken in add", "40 waits for it, 9.00 ms on average",
                  "more threads cannot help"):
        has(trace.verdict(), words)


@test
def code_under_a_contended_lock_is_the_locks_even_while_nobody_is_woken():
    for caller, lock_ms in (("locked", 400), ("unlocked", 200)):
        trace = Command("count")
        waiter = trace.thread(0, trace.main, 1)
        trace.lock_wait(0, 200, waiter, trace.main)
        trace.exit(200, waiter)
        trace.samples(1, 200, trace.main, "update_table", "locked")
        trace.samples(201, 400, trace.main, "update_table", caller)
        trace.exit(400, trace.main)
        same(("count", "lock", lock_ms) in trace.sums(), True, trace.sums())


@test
def a_futex_that_stays_at_two_is_a_mutex():
    trace = Command("rust")
    threads = [trace.main, trace.thread(0, trace.main, 1)]
    for turn in range(10):
        trace.lock_wait(10 * turn + 1, 10 * turn + 10, threads[1 - turn % 2], threads[turn % 2],
                        kind=(0x89, 2))
    trace.exit(100, threads[1])
    trace.exit(100, trace.main)
    same(trace.sums(), [("rust", "lock", 81), ("rust", "busy", 19)])


@test
def so_is_a_semaphore_that_each_thread_takes_and_posts_but_not_a_condition():
    for function, cause in (("sem_wait", "lock"), ("pthread_cond_wait", "busy")):
        trace = Command("app")
        threads = [trace.main, trace.thread(0, trace.main, 1)]
        for turn in range(10):
            waiter = threads[1 - turn % 2]
            start, end = 10 * turn + 1, 10 * turn + 10
            trace.lock_wait(start, end, waiter, threads[turn % 2], kind=CONDITION)
            trace.wait_stack(start, end, waiter, f"libc.so.6:{function}", "work")
        trace.exit(100, threads[1])
        trace.exit(100, trace.main)
        same(trace.first("cause"), [cause])


@test
def workers_that_time_out_while_one_runs_share_an_interpreters_lock():
    trace = Command("python3")
    threads = [trace.main, trace.thread(0, trace.main, 1)]
    for turn in range(20):
        trace.wait(5 + 5 * turn, 10 + 5 * turn - 0.1, threads[turn % 2], FUTEX)
    trace.exit(105, threads[1])
    trace.exit(105, trace.main)
    same(trace.sums(), [("python3", "lock", 98), ("python3", "busy", 7)])


@test
def a_hot_function_has_its_own_share_and_not_that_of_its_caller():
    trace = Command("render")
    trace.samples(0, 400, trace.main, "libm.so.6:sqrt", "trace_rays", "main")
    trace.samples(400, 700, trace.main, "shade", "main")
    trace.samples(700, 1000, trace.main, "save", "main")
    trace.exit(1000, trace.main)
    same(trace.first("function", "function_share"), ["trace_rays", 0.4])
    has(trace.verdict(), "speed up trace_rays in render")


@test
def what_is_outside_the_command_is_only_named():
    for stack, cause, words in ((PIPE, "input", "waiting for input"),
                                (FULL_PIPE, "backpressure", "to be read, behind less"),
                                ("locks_lock_inode_wait", "lock", "a lock, behind less"),
                                (EPOLL, "waiting_on_task", "behind less")):
        trace = Command("tool")
        trace.wait(10, 100, trace.main, stack, trace.stranger("less", 1))
        trace.exit(100, trace.main)
        same(trace.sums(), [("tool", cause, 90), ("tool", "busy", 10)])
        has(trace.verdict(), words)


@test
def a_wait_for_the_cpu_is_a_strangers_doing_or_else_the_commands_own_work():
    trace = Command("sh")
    trace.run(10, Thread("hog", 900))
    trace.run(70, trace.main)
    trace.spawn(80, "job", trace.main, 0)
    trace.run(100, trace.main)
    trace.exit(100, trace.main)
    same(trace.sums(), [("sh", "preempted", 60), ("job", "busy", 20), ("sh", "busy", 20)])
    has(trace.verdict(), "waiting for a CPU, behind hog")


@test
def samples_show_the_computing_that_a_missing_switch_hides():
    trace = Command("render")
    trace.run(100, Thread("silent", 900))
    trace._at(101, lambda: trace.current.update({0: trace.main}))
    trace.samples(102, 402, trace.main, "trace_rays")
    trace.nap(500, 510, trace.main)
    trace.exit(510, trace.main)
    same(trace.sums()[:2], [("render", "busy", 400), ("render", "unknown", 100)])


@test
def an_exec_late_in_a_process_starts_another_program():
    trace = Command("wrapper")
    program = Thread("program", trace.main.tid)
    trace.exec(70, program)
    trace.exit(100, program)
    same(trace.sums(), [("wrapper", "busy", 70), ("program", "busy", 30)])


@test
def the_summary_shows_nothing_else():
    trace = build()
    victim, hog = trace.stranger("victim", 3), Thread("hog", 900, prio=10)
    trace.run(100, hog, 3)
    trace.run(900, victim, 3)
    has(trace.output("explain"), "victim")
    same(trace.output("summary").splitlines()[:-1], trace.verdict().splitlines()[:-1])
    lacks(trace.output("summary"), "victim")
    has(trace.output("summary", "--table", "threads"), "victim")


@test
def a_command_that_served_requests_is_judged_as_a_server():
    trace = Command("server")
    socket = trace.socket(trace.main, 5)
    trace.idle(0, trace.main)
    for ms in range(1, 40):
        trace.serve(ms, trace.main, socket)
    has(trace.output("summary"), "39 requests")
    lacks(trace.output("summary"), "had not ended")
    same(trace.first("comm", "cause"), ["server", "remote"])


@test
def a_part_of_the_run_has_no_verdict_of_the_whole():
    trace = Command("sh")
    trace.reap(0, 100, trace.main, trace.spawn(0, "job", trace.main, 1))
    trace.exit(100, trace.main)
    for options in (["--begin", "+50ms"], ["--interval", "30ms"], ["--comm", "job"]):
        lacks(trace.output("breakdown", *options), "sh took")


main()
