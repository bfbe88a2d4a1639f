#!/usr/bin/env bats
# The oldest kernel at hand: no mmap, no event probes, and none of the BPF that lrec uses.
# shellcheck disable=SC2016
load ../support/common
load ../support/recorder
load ../support/timers

@test "a priority inversion, with its reasons, and nothing in the top-level buffer" {
	"$WORKLOADS/stalls" inversion 1
	run -0 lrec record -- "$WORKLOADS/stalls" inversion 30
	[[ $output == *"recording no user stacks"* ]]
	report explain --comm high | expect '.tables.stalls[0] | .cause == "priority_inversion" and .culprit_comm == "medium"'
	run -1 grep -v '^#' /sys/kernel/tracing/trace
}

@test "timers, with and without the light profile" {
	check_periodic nanosleep monotonic 3000
	check_periodic timerfd monotonic 3000 -P light,timer
}

@test "a span, and the end of the process that -p names" {
	background sleep 6
	lrec record -p "$PID" --span libc:clock_nanosleep
	report info | expect '.trace.complete and .trace.lost_events == 0'
}

@test "a writer rests on a quiet machine" {
	lrec record -d 2s
	report info | expect '[.tables.writers[] | .polls + .skips] | add < 200'
}
