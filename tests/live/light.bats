#!/usr/bin/env bats
# The light profile gives the default's verdicts within its budget, and `lrec why` prints them.
# shellcheck disable=SC2016
load ../support/common
load ../support/recorder
load ../support/flight
load ../support/requests
load ../support/code

# check_shed FAMILY SCENE KIND CAUSE CULPRIT: the same after a rush that does not fit in the budget.
check_shed() {
	RUSH_S=1.2 check_both_profiles "$@"
	report requests light.data | expect '.quality.detail_share | numbers < 0.9'
}

@test "what fits in the budget is recorded as by default" {
	check_both_profiles tcp spin request busy server
	report explain light.data | expect '.quality.detail_share == 1 and (.tables.stalls[0].resource | startswith("127.0.0.1:"))'
	[ "$(notes profiles light.data)" = "$(notes profiles default.data | sed s/sched/sched,light/)" ]
	[ "$(count_of detail light.data)" = 0 ]
}

@test "a long turn of the event loop, on a Unix socket" {
	check_both_profiles unix turn run busy server
}

@test "beyond the budget: a request that computes, with its code, from a part of the events" {
	check_shed tcp spin request busy server
	report explain light.data | expect '.tables.stalls[0].code | test("ran ")'
	[ $((3 * $(count_of sched_switch light.data))) -lt $((2 * $(count_of sched_switch default.data))) ]
	lrec analyze wakeup light.data | grep -E "has detail for [0-9]+% of the time"
	lrec analyze sql 'SELECT count(*) FROM wakeups' light.data | grep "only a part of the time"
	run -3 lrec analyze wakeup --fail-if 'max>10s' light.data
	lrec analyze requests --fail-if 'max>10s' light.data
}

@test "beyond the budget: an answer that stalls between its usual parts" {
	check_shed tcp parts request busy server
}

@test "beyond the budget: a job in another thread, on a Unix socket" {
	check_shed unix job request waiting_on_task server
}

@test "beyond the budget: a call to another server" {
	check_shed tcp call request waiting_on_task client
	report requests --top --direction out light.data | expect '.tables.requests[0].duration_ns > 250e6'
}

@test "beyond the budget: a file lock that is retried" {
	check_shed tcp lock request lock client
	report explain light.data | expect '.tables.stalls[0].resource | endswith("locked")'
}

@test "beyond the budget: a full pipe that is retried" {
	check_shed tcp pipe request backpressure nobody
}

@test "beyond the budget: a request that has no answer at the end" {
	check_shed tcp hang hang busy server
}

@test "without hooks: a slow request on a connection that had been silent, among fast ones" {
	waited=$("$ROOT/tests/support/polled_server.py" spin)
	report explain | expect '.tables.stalls[0] | .kind == "request" and .cause == "busy" and
		.duration_ns > 390e6 and .duration_ns <= $waited' --argjson waited "$waited"
}

@test "without hooks: a deadlock that is older than its window" {
	"$ROOT/tests/support/polled_server.py" deadlock
	report explain | expect '.tables.stalls[0].cause == "deadlock"'
}

@test "without hooks: nothing is made up, and no gate passes" {
	"$ROOT/tests/support/polled_server.py" ping
	report explain | expect '.outcome != "clear" and all(.tables.stalls[]; .duration_ns < 100e6)'
	lrec analyze | grep -E '^[0-9,]+ of the requests to 127.0.0.1'
	run -3 lrec analyze requests --fail-if 'max>10s'
	[[ $output == *"lacks many fast requests"* ]]
}

@test "beyond the budget: a server that hung before the recording" {
	background python3 -c 'import os, socket
listener = socket.create_server(("127.0.0.1", 0))
client = socket.create_connection(listener.getsockname())
served, zero = listener.accept()[0], os.open("/dev/zero", os.O_RDONLY)
client.send(b"?")
print("stuck", flush=True)
for _ in range(50_000_000):
    os.read(zero, 1)' >ready
	eventually test -s ready
	lrec record -P light --overhead 0.1% -d 1500ms -p "$PID"
	lrec analyze syscalls | grep "only a part of the time\|has detail for"
	report explain | expect '.outcome == "stalled" and (.tables.stalls[0] | .kind == "hang" and .duration_ns > 1e9)'
}

@test "beyond the budget: an answer with extra writes and a late greeting are whole, and a push is no answer" {
	local shape address waited
	lrec record -P light --overhead 0.1% -- sh -c 'timeout 0.5 dd if=/dev/zero of=/dev/null bs=1
		for shape in computed-body download greeting push; do echo $shape "$("$0" $shape)"; done' \
		"$ROOT/tests/support/talk.py" >truth
	[ "$(wc -l <truth)" = 4 ]
	while read -r shape address waited; do
		report requests --direction in | expect '.tables.endpoints[] | select(.address == $address) |
			.count >= 10 and .max_ns < $waited + 50e6 and (.max_ns > 250e6) == ($shape != "push")' \
			--arg shape "$shape" --arg address "$address" --argjson waited "$waited"
	done <truth
}

@test "beyond the budget: a goodbye is no request, and one that is given up ends as its client leaves" {
	lrec record -P light --overhead 0.1% -- sh -c 'timeout 0.5 dd if=/dev/zero of=/dev/null bs=1
		"$0" gives-up; "$0" goodbye' "$ROOT/tests/support/talk.py" >truth
	report requests --direction in | expect '.tables.endpoints | sort_by(.max_ns) |
		map([.count, .unanswered]) == [[10, 0], [10, 1]] and .[0].max_ns < 100e6 and .[1].max_ns > 290e6'
}

@test "calls that leave no event count towards the budget too" {
	run -0 lrec record -P light --overhead 1% -- python3 -c 'import os, time
end = time.monotonic() + 0.6
while time.monotonic() < end:
    os.getppid()'
	[[ $output == *"it shed system calls"* ]]
}

@test "lrec why names the files that are opened meanwhile, also by a child, and warns of nothing" {
	run -0 lrec why -- sh -c 'flock "$0/a lock" sleep 0.4 & sleep 0.1; flock "$0/a lock" dd if=/dev/zero of="$0/synced" count=1 conv=fsync' "$PWD"
	[[ $output == *"a lock"* && $output != *warning* ]]
	lrec analyze watch --trigger "io>0ns,path=$PWD/synced,syscall=fsync" | grep -F 'dd ('
}

@test "the fast requests of short-lived processes are counted as theirs" {
	lrec record -P light --overhead 0.1% -- "$ROOT/tests/support/forking_server.py"
	report requests --comm backend --limit 0 | expect '[.tables.endpoints[].count] == [range(30) | 50]'
}

@test "a request does not start with what arrived for an earlier socket" {
	truth=$("$ROOT/tests/support/short_connections.py")
	report requests | expect '.tables.endpoints[0] | .count == $truth.count and .max_ns <= $truth.slowest_ns' --argjson truth "$truth"
}

@test "a Unix socket that is closed with an unread rest, or with no answer, leaves no request open" {
	lrec record -P light --overhead 0.1% -- python3 -c 'import socket, time
listener, end = socket.socket(socket.AF_UNIX), time.monotonic() + 0.5
listener.bind("socket")
listener.listen()
while time.monotonic() < end:
    for is_answered in True, False:
        with socket.socket(socket.AF_UNIX) as client:
            client.connect("socket")
            client.send(b"question and rest")
            with listener.accept()[0] as served:
                served.recv(8)
                served.send(b"ok") if is_answered else None
time.sleep(0.2)'
	[ "$(count_of detail)" -gt 0 ]
	report events -e light:request | expect 'any(.tables.events[]; .fields.outcome == 2) | not'
}

@test "requests that a busy-polling server reads before their hook runs are counted" {
	lrec record -P light -- python3 -c 'import os, socket
listener = socket.socket(socket.AF_UNIX)
listener.bind("socket")
listener.listen()
if not os.fork():
    served = listener.accept()[0]
    while True:
        try:
            served.send(served.recv(1, socket.MSG_DONTWAIT) or os._exit(0))
        except BlockingIOError:
            pass
client = socket.socket(socket.AF_UNIX)
client.connect("socket")
for _ in range(100000):
    client.send(b"?")
    client.recv(1)'
	report requests --direction in | expect '.tables.endpoints | map(.count) | add | . > 99980 and . <= 100000'
}

@test "a loop that polls without sleeping, and a question that is dropped, are no stall" {
	lrec record -P light --overhead 1% -d 2500ms -- "$ROOT/tests/support/restless_loop.py"
	report explain | expect 'all(.tables.stalls[]; .kind | IN("run", "hang", "request") | not)'
}

@test "a chain over TCP, and a deadlock" {
	lrec record -P light -- "$WORKLOADS/stalls" chain-tcp 150 '' 3
	report explain | expect 'any(.tables.stalls[]; [.cause, .culprit_comm] == ["waiting_on_task", "last"])'
	lrec record -P light -d 1200ms -- "$SHOP" deadlock
	check_deadlock_lines
}

@test "a command loses its calls first, and keeps the scheduler's events and the reasons for long sleeps" {
	run -0 lrec record -P light --thread-stats=500ms -- \
		sh -c 'timeout 1.2 dd if=/dev/zero of=/dev/null bs=1 & sleep 0.8; sleep 0.2 | cat; wait'
	[ "$(grep -c "tracing took about .*% of the busiest CPU. For .*% of the time it shed system calls" <<<"$output")" -ge 2 ]
	report sleep --comm cat --max-interruptible all | expect '.quality.detail_share == 1 and
		any(.tables.reasons[]; .reason == "reading a pipe" and .max_ns > 100e6)'
	lrec analyze syscalls | grep "has system calls, .* only a part of the time"
}

@test "a file that was opened while calls were shed has its name when they are back" {
	lrec record -P light -- python3 -c 'import os, time
zero, end = os.open("/dev/zero", os.O_RDONLY), time.monotonic() + 1
while time.monotonic() < end:
    os.read(zero, 1)
journal = os.open("journal", os.O_WRONLY | os.O_CREAT)
for _ in range(300):
    os.fsync(journal)
    time.sleep(0.01)'
	[ "$(count_of detail)" -gt 0 ]
	lrec analyze watch --trigger "io>0ns,syscall=fsync" >all
	lrec analyze watch --trigger "io>0ns,syscall=fsync,path=*journal" >named
	# A call in the first millisecond of a window may have no name.
	[ "$(grep ^fired named | cut -f3)" -ge $(($(grep ^fired all | cut -f3) - 2)) ]
	grep "in fsync of $(pwd -P)/journal" all
}

@test "what is asked for besides is never shed, nor is anything without a budget" {
	for options in "-P light,io --overhead 0.1%" "-P light --overhead none"; do
		# shellcheck disable=SC2086
		lrec record $options -b 32M -- sh -c 'for i in 1 2 3 4 5; do dd if=/dev/zero of=/dev/null count=10000; sleep 0.1; done'
		report syscalls --comm dd --limit 0 | expect '[.tables.syscalls[] | select(.syscall == "write").count] | add >= 50000'
	done
}

@test "the filter by thread goes between windows, and a kill in one leaves nothing behind" {
	local filter
	background "$ROOT/tests/support/rushed_server.py" >ready
	eventually test -s ready
	start_recorder lrec.data -P light --overhead 1% -p "$(cat ready)"
	filter=$(echo "$TRACING/instances/lrec-${RECORDER}"_*-target/set_event_pid)
	eventually bash -c '! grep -q . "$0"' "$filter"
	kill -STOP "$(cat ready)"
	eventually grep -qx "$(cat ready)" "$filter"
	kill -KILL "$RECORDER" "$(cat ready)"
	eventually left_nothing "$RECORDER"
}

@test "a trigger sees all that could fire it, and its snapshot has the verdict" {
	lrec record -P light --trigger 'request>3ms' --after 100ms -- "$WORKLOADS/stalls" chain-tcp 5 '' 2
	grep -r 'request>3ms: .* over a request' --include summary.txt .
	sed -sn 3p lrec.data/snapshot-*/summary.txt | grep '^#1 .* over a request'
	run -2 lrec record -P light --trigger 'request>3ms'
}

@test "a request that is never answered saves a snapshot" {
	start_flight flight -P light --trigger 'request>100ms' --after 100ms -d 20s -- python3 -c 'import os, socket, time
listener = socket.create_server(("127.0.0.1", 0))
if os.fork():
    connection = listener.accept()[0]
    while connection.recv(9) == b"ping":
        connection.send(b"ok")
else:
    connection = socket.create_connection(listener.getsockname())
    for question in [b"ping"] * 20 + [b"hang"]:
        connection.send(question)
        connection.recv(9)
    os._exit(0)
time.sleep(20)'
	eventually has_snapshots flight 1
	report explain "$(snapshots flight)" | expect '.tables.stalls[0] | .kind == "hang" and .duration_ns > 1e9'
	stop_recorder TERM || true
}

@test "a deadlock without requests saves a snapshot, and so does a read that never returns" {
	start_flight deadlock -P light --trigger 'sleep>200ms,comm=api' --after 100ms -d 20s -- "$SHOP" deadlock
	eventually has_snapshots deadlock 1
	check_deadlock_lines "$(snapshots deadlock)"
	stop_recorder TERM || true
	mkfifo mute
	start_flight unread -P light --trigger 'io>200ms,path=mute' --after 100ms -d 20s -- sh -c 'exec cat <>mute'
	eventually has_snapshots unread 1
	grep 'cat .* in read of mute, and still waits' "$(snapshots unread)/summary.txt"
	stop_recorder TERM || true
}

@test "a snapshot has what had not ended" {
	start_flight flight -P light --keep 5s --after 100ms -d 20s -- "$SHOP" deadlock
	sleep 0.3
	kill -USR1 "$RECORDER"
	eventually has_snapshots flight 1
	check_deadlock_lines "$(snapshots flight)"
	stop_recorder TERM || true
}

@test "without BPF it sheds nothing, and says so" {
	run -0 setpriv --bounding-set -bpf,-sys_admin,-perfmon lrec record -P light -- \
		sh -c '(until grep -q "^State:.T" /proc/$$/status; do sleep 0.01; done; sleep 0.2; kill -CONT $$) & kill -STOP $$'
	[[ $output == *"the light profile will cost as much as the default"* ]]
	report explain | expect '.tables.stalls[0].cause == "stopped"'
}

@test "lrec why prints the verdict, says where the recording is, and passes on the status" {
	run -3 lrec why -o kept -- sh -c '"$0"; exit 3' "$SHOP"
	[[ $output == *" took "*"Its exit status was 3."*"shop, "*"next: "*"The recording is in kept" ]]
	[[ $(notes profiles kept) == sched,light,*,code ]]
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
