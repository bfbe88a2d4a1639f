#!/usr/bin/env bats
# Timers on other kernels. An emulated CPU takes up to a millisecond from a switch to user mode.
# shellcheck disable=SC2016
load ../support/common
load ../support/recorder
load ../support/timers

@test "timers of each kind, against the sleeper's clock" {
	# Emulated CPUs may take turns, and a busy one then stops the sleeper before it reads its clock.
	taskset -pc 3 "$BASHPID"
	check_periodic nanosleep monotonic 3000
	check_periodic timerfd realtime 3000 -P light
}

@test "cyclictest's spikes, under hackbench" {
	background hackbench -T -g 1 -l 100000
	compare_with_cyclictest 8 4000 1500 1000 | tee compared | expect '.matched >= 0.8 * .spikes - 1'
	sed 's/^/# /; s/, "missed.*//' compared >&3
}

@test "a real-time thread that starves others is throttled, by what this kernel has" {
	# The hog watches the clock itself: on PREEMPT_RT it starves the thread that runs timers.
	# Only a whole second without a wait is throttled, and starting takes an emulated CPU long.
	hog='end=$((${EPOCHREALTIME/.} + 4000000)); while ((${EPOCHREALTIME/.} < end)); do :; done'
	lrec record -- taskset -c 1 sh -c 'while :; do :; done & chrt -f 10 bash -c "$0"; kill $!' "$hog"
	advice=sched_rt_runtime_us
	if printf '6.12\n%s\n' "$(uname -r)" | sort -CV; then advice=fair_server; fi
	report explain --prio 10 | expect 'any(.tables.stalls[]; .cause == "throttled" and (.next_step | contains($advice)))' --arg advice $advice
}
