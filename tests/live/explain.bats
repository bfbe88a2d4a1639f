#!/usr/bin/env bats
# Stalls with known causes are planted on the live kernel, beside unrelated load.
load ../support/common

setup() {
	require_tracing
	cd "$BATS_TEST_TMPDIR" || return
	stress-ng -q --cpu 1 --cpu-load 30 --pipe 1 --timeout 20 --sched idle 3>&- &
	load_pid=$!
	# Whatever else the machine is doing must not outweigh what is planted.
	renice -n -15 -p $BASHPID >/dev/null || true
}

teardown() {
	[ -z "${load_pid:-}" ] || { kill "$load_pid" && wait "$load_pid"; } || true
}

require_real_time() {
	chrt -f 1 true || skip "real-time priorities are refused here"
}

# plant KIND [DELAY_MS [NAME_PREFIX [HOPS]]]: sets `measured` to the victim's own worst figure.
plant() {
	measured=$(lrec record -- "$WORKLOADS/stalls" "$@")
}

# finds VICTIM CAUSE CULPRIT [OPTION...]: one of the victim's kinds of stall is that.
finds() {
	# shellcheck disable=SC2016
	lrec analyze explain --format json "${@:4}" |
		expect 'any(.tables.stalls[]; [.comm, .cause, .culprit_comm] == [$victim, $cause, $culprit])' \
			--arg victim "$1" --arg cause "$2" --arg culprit "$3"
}

@test "a periodic thread delayed by a higher priority is preempted, for as long as planted" {
	require_real_time
	for delay in 20 7; do
		plant preempt $delay "p$delay-"
		finds "p$delay-periodic" preempted "p$delay-hog"
		lrec analyze wakeup --comm '*periodic' --rt --format json |
			expect ".tables.threads[0].max_ns | . > ($delay - 2) * 1e6 and . < $measured + 1e6"
	done
}

@test "priority inversion blames medium, names the holder, and matches the victim's own clock" {
	require_real_time
	plant inversion 30
	lrec analyze explain --comm high --rt --format json | expect ".tables.stalls[0] |
		.cause == \"priority_inversion\" and .culprit_comm == \"medium\" and
		(.verdict | test(\"holder, low\")) and (.duration_ns - $measured | fabs) < 1e6"
	lrec analyze explain | grep 'priority inversion: medium'
}

@test "priority inheritance cures it" {
	require_real_time
	plant inversion-pi 30
	lrec analyze explain --comm high --format json |
		expect 'all(.tables.stalls[]; .cause != "priority_inversion")'
}

@test "with scheduler events alone it still finds the inversion, and says what to record" {
	require_real_time
	lrec record -P sched -- "$WORKLOADS/stalls" inversion 12 x
	finds xhigh priority_inversion xmedium
	lrec analyze | grep 'no stacks'
}

@test "a mutex held through a computation blames its holder, with or without system calls" {
	plant lock 40 db-
	finds db-waiter lock db-holder
	lrec record -P sched,stacks -- "$WORKLOADS/stalls" lock 25
	finds waiter lock holder
}

@test "a request through several processes blames the last, over pipes and over TCP" {
	plant chain 40
	finds client waiting_on_task last
	lrec analyze explain --comm client | grep 'client > hop1 > last'
	lrec record -P sched -- "$WORKLOADS/stalls" chain 30 bare- 4
	finds bare-client waiting_on_task bare-last
	plant chain-tcp 60 'a b ' 5
	finds 'a b client' waiting_on_task 'a b last' --comm 'a b client'
	finds 'a b client' waiting_on_task 'a b last' --span request
}

@test "--at explains the stall that covers a time" {
	plant chain 40
	at=$(lrec analyze explain --comm client --format json | jq -r 'first(.tables.stalls[] |
		select(.culprit_comm == "last")) | "\(.start_ns + 20000000)ns"')
	finds client waiting_on_task last --at "$at"
}

@test "a pool of mostly idle workers waits for no lock and no thread" {
	for profiles in sched,stacks,io sched,stacks; do
		lrec record -P $profiles -- "$WORKLOADS/stalls" pool
		lrec analyze explain --comm worker --min 50ms --format json |
			expect 'all(.tables.stalls[]; .cause == "preempted")'
	done
}

@test "small fsyncs behind a bulk write blame the writer, and name device and file" {
	[[ $(findmnt -no SOURCE -T .) == /dev/* ]] || skip "the temporary folder is on no disk"
	plant fsync 20
	finds committer block_io bulk --comm committer
	lrec analyze explain --comm committer | grep -E 'waited for [a-z]+[-a-z0-9]* on .*journal.log'
}

@test "the demo shows the verdict, and then the writers' statistics" {
	cd "$ROOT"
	run -0 scripts/demo "$BUILD"
	[[ $output == *"lrec why"*"By its own clock"*"next: "*poll*skip* ]]
}
