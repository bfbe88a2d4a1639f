# shellcheck shell=bash disable=SC2016
# Checks of timers against a sleeper's own clock, for this kernel and for the guests'.

# check_periodic WAY CLOCK TOLERANCE_US [RECORD_OPTION...]
check_periodic() {
	check_timers "$(lrec record -q "${@:4}" -- "$WORKLOADS/periodic" "$1" "$2")" "$3"
}

# check_timers TRUTH TOLERANCE_US
check_timers() {
	lrec analyze timer --prio 80 --format json | expect '.tables.threads[0] | .comm == "loop" and .period_ns == 5e6 and
		.count >= 55 and (.missed - $truth.missed | . >= -1 and . <= 1 + $truth.close_calls) and .missed >= 3 and
		(.max_ns - $truth.worst_ns | fabs) < $us * 1000 + $truth.worst_ns / 20' --argjson truth "$1" --argjson us "$2"
	lrec analyze explain --comm loop --format json |
		expect 'any(.tables.stalls[]; [.kind, .cause, .culprit_comm] == ["timer", "preempted", "hog"])'
}

# compare_with_cyclictest SECONDS INTERVAL_US SPIKE_US TOLERANCE_US: prints JSON. It ends the load, $PID.
compare_with_cyclictest() {
	lrec record -q -b 32M -- cyclictest -q -m -S -p 80 -i "$2" -d 0 -D "$1" --spike "$3" --spike-nodes 100000 >cyclictest.out
	kill -KILL "$PID"
	"$ROOT/tests/support/against_cyclictest.py" cyclictest.out lrec.data "$4"
}
