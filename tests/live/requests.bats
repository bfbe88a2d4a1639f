#!/usr/bin/env bats
# shellcheck disable=SC2016
# Slow requests of a real server, and a deadlock, on the live kernel.
load ../support/common
load ../support/requests

setup() {
	require_tracing
	cd "$BATS_TEST_TMPDIR" || return
}

@test "a request that computes is busy, over TCP" {
	check_request tcp spin 300 busy server
}

@test "one that arrives at a stopped server counts from then, over TCP and a Unix socket" {
	check_request tcp stop 300 stopped client
	[ -d /sys/kernel/tracing/events/sock/sk_data_ready ] || skip "this kernel does not show a Unix socket's arrivals"
	check_request unix stop 300 stopped client
	lrec analyze sleep --stacks --max-interruptible 1h | grep do_signal_stop
}

@test "one that waits for a file lock names who has had it since before the recording" {
	check_request unix lock 300 lock client
	# A kernel that refuses event probes gives no name to a file that is opened meanwhile.
	lrec analyze --format json | expect '.tables.stalls[0] | .confidence == "observed" and (.resource | test("locked$|^inode"))'
}

@test "a deadlock names its threads, also where they know themselves by other ids" {
	check_deadlock 500ms
	unshare --pid --fork true || skip "no pid namespaces here"
	# The first process of a namespace ignores all but SIGKILL.
	check_deadlock 500ms timeout -k 0.5 5 unshare --pid --fork --kill-child
}

@test "a request trigger saves a snapshot" {
	lrec record --trigger 'request>100ms' --after 100ms -- "$WORKLOADS/stalls" chain-tcp 150 '' 2
	grep -r 'request>100ms: .* over a request to 127.0.0.1:' --include summary.txt .
}

@test "one that is abandoned, streamed, greeted late or answered by a child is as long as its client says" {
	local shape address waited
	for shape in late-body download one-write greeting no-answer gives-up mptcp splice child; do
		[ "$shape" != mptcp ] || grep -qs 1 /proc/sys/net/mptcp/enabled || continue
		lrec record -q -P net,stacks -- "$ROOT/tests/support/talk.py" "$shape" >truth
		read -r address waited <truth
		lrec analyze requests --direction in --format json | expect '.tables.endpoints |
			map([.address, .count, .unanswered, .multiplexed]) == [[$address, $count, $unanswered, false]] and
			.[0].max_ns > 250e6 and .[0].max_ns < $waited + 50e6 and .[0].p50_ns < 100e6' \
			--arg address "$address" --argjson waited "$waited" \
			--argjson count "$([ "$shape" = greeting ] && echo 11 || echo 10)" \
			--argjson unanswered "$([[ $shape =~ no-answer|gives-up ]] && echo 1 || echo 0)"
	done
}

# check_queued FAMILY SCENE COUNT UNANSWERED
check_queued() {
	local server address
	rm -rf socket lrec.data
	"$ROOT/tests/support/queued_request.py" "$1" "$2" >truth
	read -r server address <truth
	lrec analyze requests --format json | tee report | expect '.quality.began_earlier == 1 and (.tables.endpoints |
		map([.pid, .address, .count, .unanswered]) == [[$server, $address, $count, $unanswered]] and
		($count == 0 or .[0].max_ns > 250e6))' \
		--argjson server "$server" --arg address "$address" --argjson count "$3" --argjson unanswered "$4"
}

@test "one that is older than the recording is found, in a queue or already read" {
	check_queued tcp late 1 0
	check_queued tcp read 1 0
	check_queued tcp unread 0 1
	check_queued tcp spin 0 1
	check_queued unix unread 0 1
	check_queued unix unaccepted 0 1
	# The queue takes two, so five are dropped, and maybe again a second later.
	check_queued tcp overflow 0 2
	expect '.quality.listen_drops | . >= 5 and . <= 20' <report
}
