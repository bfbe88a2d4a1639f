#!/usr/bin/env bats
load ../support/common
load ../support/sharing

setup_file() {
	export TRACE=$BATS_FILE_TMPDIR/trace
	planned_trace 1000:50:quick 10000:3000:slow >"$TRACE"
}

# gate STATUS REPORT CONDITION [OPTION...]
gate() {
	run "-$1" lrec-analyze "$2" --fail-if "$3" -o report "${@:4}" "$TRACE"
}

@test "a row that meets the condition gives status 3 and is named, and the report is kept" {
	gate 3 wakeup 'p99>2ms'
	[[ $output == *"tid=101 comm=slow"*"p99=3.00 ms"* && $output != *quick* ]]
	grep -q quick report
	gate 0 wakeup 'p99>4ms'
	[ -z "$output" ]
}

@test "every relation is exact at its boundary" {
	for met in 'max>=3ms' 'max<=3ms' 'max==3ms' 'max=3000us' ' max > 2.999999ms ' 'max_ns>2999999' 'count<101'; do
		gate 3 wakeup "$met" --comm slow
	done
	for unmet in 'max>3ms' 'max<3ms' 'max!=3ms' 'max_ns>3000000' 'count!=100'; do
		gate 0 wakeup "$unmet" --comm slow
	done
}

@test "filters apply, and one that selects nothing fails" {
	gate 0 wakeup 'p99>2ms' --comm quick
	for report in wakeup summary; do
		gate 3 $report 'p99>1s' --comm typo
		[[ $output == *"no row was selected"* ]]
	done
	gate 3 explain 'duration>1s' --comm typo
}

@test "having no stalls is a pass" {
	gate 0 summary 'duration>1ms' --comm quick
	gate 0 explain 'duration>1ms' --comm quick
	gate 3 explain 'duration>1ms' --comm slow
}

@test "rows past the limit are tested, and only ten are named" {
	gate 3 wakeup 'max<1ms' --limit 1
	gate 3 wakeup 'duration<1ms' --top --limit 1
	[[ ${#lines[@]} == 11 && ${lines[10]} == *"990 more rows" ]]
}

@test "the verdict does not depend on the format" {
	for format in text json jsonl csv html; do
		gate 3 wakeup 'count>999' --format $format
		# The histogram of a page has empty rows, with a column of this name.
		gate 0 wakeup 'count<100' --format $format
	done
}

@test "any of several conditions fails, and each period is tested" {
	gate 3 wakeup 'p99>1s' --fail-if 'count>999'
	gate 0 wakeup 'count>500' --interval 500ms
	gate 3 wakeup 'count>499' --interval 500ms
	[[ $output == *period_start=100.5* ]]
}

@test "loss can be tested" {
	gate 0 wakeup 'lost>0'
	TRACE=lossy
	planned_trace --lose 42 1000:50:quick >$TRACE
	gate 3 wakeup 'lost>0'
	[[ $output == *"it is 42"* ]]
	gate 0 info 'lost>42'
	gate 3 sleep 'discarded>0'
}

@test "a condition that cannot be tested is wrong usage, with the cure" {
	gate 2 wakeup 'p99>2'
	[[ $output == *"as in 2ms"* ]]
	gate 2 wakeup 'maxx>2ms'
	[[ $output == *"Did you mean 'max'"* ]]
	for change in 'p99>+20%' 'p99>+1ms'; do
		gate 2 wakeup $change
		[[ $output == *"diff BEFORE AFTER"* ]]
	done
	for wrong in p99 '>2ms' 'p99>' 'p99=>2ms' 'p99>2parsecs' 'comm>1' 'count>1ms' 'lost>nan'; do
		gate 2 wakeup "$wrong"
	done
	[ ! -e report ]
}
