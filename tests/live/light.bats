#!/usr/bin/env bats
# The light profile gives the default's verdicts, and `lrec why` prints them.
# shellcheck disable=SC2016
load ../support/common
load ../support/recorder
load ../support/flight
load ../support/requests
load ../support/code

@test "a request that computes, with its client, and a fifth of the events" {
	check_both_profiles tcp spin request busy server
	report explain light.data | expect '.tables.stalls[0].resource | startswith("127.0.0.1:")'
	[ $((5 * $(report info light.data | jq '[.tables.events[] | select(.system | test("slow|irq|ftrace")).count] | add'))) -lt \
		"$(report info default.data | jq '[.tables.events[] | select(.system | test("syscalls|irq|ftrace")).count] | add')" ]
}

@test "a long turn of the event loop, on a Unix socket" {
	check_both_profiles unix turn run busy server
}

@test "a job in another thread" {
	check_both_profiles tcp job request waiting_on_task server
	report info light.data | expect '[.tables.events[] | select(.name == "kernel_stack")] | length == 1'
}

@test "a call to another server" {
	check_both_profiles tcp call request waiting_on_task client
	report requests --top --direction out light.data | expect '.tables.requests[0].duration_ns > 250e6 and .quality.only_from_ns > 0'
}

@test "a file lock that is retried, with its path" {
	check_both_profiles tcp lock request lock client
	report explain light.data | expect '.tables.stalls[0].resource == env.PWD + "/locked"'
}

@test "a process in a chroot has its files named as it names them" {
	mkdir -p jail/run
	mkfifo jail/run/queue
	lrec record -P light -- python3 -c 'import os, time
os.chroot("jail")
queue = os.open("/run/queue", os.O_RDWR)
if os.fork():
    os.read(queue, 1)
else:
    time.sleep(0.1)
    os.write(queue, b"x")'
	lrec analyze events --limit 0 | grep -E '[ ="]/run/queue'
}

@test "a full pipe that is retried" {
	check_both_profiles tcp pipe request backpressure nobody
}

@test "a request that has no answer at the end" {
	check_both_profiles tcp hang hang busy server
}

@test "the fast requests of short-lived processes are counted as theirs" {
	lrec record -P light -- "$ROOT/tests/support/forking_server.py"
	report requests --comm backend --limit 0 | expect '[.tables.endpoints[].count] == [range(30) | 50]'
}

@test "a request does not start with what arrived for an earlier socket" {
	truth=$("$ROOT/tests/support/short_connections.py")
	report requests | expect '.tables.endpoints[0] | .count == $truth.count and .max_ns <= $truth.slowest_ns' --argjson truth "$truth"
}

# Calls are inferred while any process makes very many.
start_frequent_calls() {
	[ -d /sys/kernel/tracing/events/sock/sock_send_length ] || skip "this kernel does not trace the use of sockets"
	background dd if=/dev/zero of=/dev/null bs=1 count=50M
	export SETTLE_S=0.9
}

check_inferred() {
	report syscalls --log light.data | expect '.quality.inferred > 0 and any(.tables.calls[]; .result == null)'
}

@test "inferred calls give every request, and the verdict" {
	start_frequent_calls
	check_both_profiles unix spin request busy server
	check_inferred
	lrec analyze syscalls light.data | grep "too frequent"
}

@test "inferred calls show a job in another thread" {
	start_frequent_calls
	check_both_profiles tcp job request waiting_on_task server
	check_inferred
}

@test "inferred calls show a file lock that is retried, with its path" {
	start_frequent_calls
	check_both_profiles tcp lock request lock client
	report explain light.data | expect '.tables.stalls[0].resource == env.PWD + "/locked"'
	check_inferred
}

@test "inferred calls make up no stall: a loop that polls without sleeping, and a question that is dropped" {
	[ -d /sys/kernel/tracing/events/sock/sock_send_length ] || skip "this kernel does not trace the use of sockets"
	lrec record -P light -o light.data -d 2500ms -- "$ROOT/tests/support/restless_loop.py"
	check_inferred
	report explain light.data | expect 'all(.tables.stalls[]; .kind | IN("run", "hang", "request") | not)'
}

@test "a chain over TCP, and a deadlock" {
	lrec record -P light -- "$WORKLOADS/stalls" chain-tcp 150 '' 3
	report explain | expect 'any(.tables.stalls[]; [.cause, .culprit_comm] == ["waiting_on_task", "last"])'
	lrec record -P light -d 1200ms -- "$SHOP" deadlock
	check_deadlock_lines
}

@test "reports say that they see only the slow ones, and from what length" {
	lrec record -P light -- sh -c 'dd if=/dev/zero of=/dev/null count=1000; sleep 0.05 | cat'
	report syscalls --log | expect '.quality.only_from_ns == 1e6 and (.tables.calls | length < 50) and
		any(.tables.calls[]; .comm == "cat" and .duration_ns > 30e6)'
	report sleep --comm cat --max-interruptible all | expect 'any(.tables.reasons[]; .reason == "reading a pipe")'
	for name in io irq sleep; do
		lrec analyze $name | grep "This light recording has .* only from"
	done
	lrec record -P light,io -- dd if=/dev/zero of=/dev/null count=1000
	report syscalls --log | expect '.quality.only_from_ns == null and (.tables.calls | length > 2000)'
}

@test "a trigger sees all that could fire it, and its snapshot has the verdict" {
	lrec record -P light --trigger 'request>3ms' --after 100ms -- "$WORKLOADS/stalls" chain-tcp 5 '' 2
	grep -r 'request>3ms: .* over a request' --include summary.txt .
	sed -sn 3p lrec.data/snapshot-*/summary.txt | grep '^#1 .* over a request'
	run -2 lrec record -P light --trigger 'request>3ms'
}

@test "a snapshot has what had not ended" {
	start_flight flight -P light --keep 5s --after 100ms -d 20s -- "$SHOP" deadlock
	sleep 0.3
	kill -USR1 "$RECORDER"
	eventually has_snapshots flight 1
	check_deadlock_lines "$(snapshots flight)"
	stop_recorder || true
}

@test "without BPF it records the rest, and says what it gives up" {
	run -0 setpriv --bounding-set -bpf,-sys_admin,-perfmon lrec why -- sleep 0.1
	[[ $output == *"the light profile gives up requests"*" took "*"Without BPF"* ]]
	setpriv --bounding-set -bpf,-sys_admin,-perfmon lrec record -P light -- \
		sh -c '(sleep 0.2; kill -CONT $$) & kill -STOP $$'
	report explain | expect '.tables.stalls[0].cause == "stopped"'
}

@test "lrec why prints the verdict, says where the recording is, and passes on the status" {
	run -3 lrec why -o kept -- sh -c '"$0"; exit 3' "$SHOP"
	[[ $output == *" took "*"shop, "*"next: "*"The recording is in kept" ]]
	[ "$(notes profiles kept)" = sched,light,block,code ]
	run -2 lrec why --keep 5s
	run -1 lrec why -p 4194303
}

@test "Ctrl-C ends its recording, not its verdict" {
	background sleep 20
	background env --default-signal lrec why -p "$PID" >verdict
	eventually test -s lrec.data/events.0
	kill -INT "$PID"
	wait "$PID"
	grep "The recording is in lrec.data" verdict
}

@test "the default says when it is costly, and the remedy" {
	run -0 lrec record -d 2500ms -- dd if=/dev/zero of=/dev/null bs=1
	[[ $output == *"events a second are taking about "*"-P light"* ]]
	run -0 lrec record -- sleep 1.6
	[[ $output != *"are taking about"* ]]
}
