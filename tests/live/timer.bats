#!/usr/bin/env bats
# Timers and periodic threads, against their own clocks and cyclictest's.
# shellcheck disable=SC2016
load ../support/common
load ../support/recorder
load ../support/flight
load ../support/timers

@test "nanosleep, timerfd, a POSIX timer and a timed wait, on three clocks" {
	check_periodic nanosleep monotonic 100
	check_periodic timerfd boottime 100
	check_periodic posix realtime 100
	check_periodic condition realtime 100 -P timer
}

@test "the light profile has them too" {
	check_periodic timerfd realtime 100 -P light
}

@test "exports keep them" {
	lrec record -q -P timer -- "$WORKLOADS/periodic" nanosleep monotonic
	lrec analyze export --to trace.dat -o trace.dat
	trace-cmd report -t trace.dat >trace.txt
	for trace in trace.dat trace.txt; do
		diff <(lrec analyze timer --prio 80 --log --format csv | cut -d, -f1-6) \
			<(lrec analyze timer --prio 80 --log --format csv $trace | cut -d, -f1-6)
	done
}

@test "cyclictest's spikes, under hackbench" {
	background hackbench -T -g 2 -l 100000
	compare_with_cyclictest 2 500 60 60 | expect '.matched >= 0.9 * .spikes - 1'
	report timer --prio 80 | expect '.tables.threads | length == $cpus and all(.period_ns == 5e5)' --argjson cpus "$(nproc)"
}

@test "a trigger, and its snapshot has the verdict" {
	lrec record -P sched --trigger 'timer>15ms,comm=loop' --after 100ms -- "$WORKLOADS/periodic" nanosleep monotonic
	grep -r 'timer>15ms,comm=loop: loop .* after its timer was due' --include summary.txt .
	sed -sn 3p lrec.data/snapshot-*/summary.txt | grep '^#1 loop .* late for its timer'
}

@test "a deadline thread that yields did not stall, and one that overruns used up its runtime" {
	for profiles in sched,stacks light; do
		lrec record -P $profiles -- "$WORKLOADS/periodic" deadline 5000
		report explain --prio deadline | expect '.tables.stalls[0].verdict == "throttled: it used up its runtime"'
		lrec record -P $profiles -- "$WORKLOADS/periodic" deadline 0
		report explain --prio deadline | expect '[.tables.stalls[] | select(.cause == "throttled").occurrences] | add < 3'
	done
}

@test "top takes real-time threads and CPUs" {
	lrec record -q -- "$WORKLOADS/periodic" nanosleep monotonic
	run -0 lrec top --batch -M all --rt lrec.data
	[[ $output == *loop* && $output != *kworker* ]]
	run -0 lrec top --batch -M all --cpu 4000 lrec.data
	[[ $output != *loop* ]]
}
