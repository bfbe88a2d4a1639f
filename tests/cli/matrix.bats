#!/usr/bin/env bats
# Every report, on every kind of input that an export can make, in every format.
load ../support/common

# Of what the help lists, those that make tables from one trace.
reports() {
	local name help
	for name in $(lrec analyze --help | sed -n '/^Reports:/,/^$/s/^  \([^ ]*\) .*/\1/p'); do
		help=$(lrec analyze "$name" --help)
		if [[ $help == *"[OPTIONS] [INPUT]"* && $help == *--format* ]]; then
			echo "$name"
		fi
	done
}

# Each report has a true_of function, which gets its JSON and checks it against events.txt.

count() {
	grep -cE "$1" events.txt
}

# longest_lies_between START END: the first row's longest is bounded by such events of its thread.
longest_lies_between() {
	local tid start end
	read -r tid start end < <(jq -r '.tables.threads[0] | "\(.tid) \(.max_start_ns) \(.max_end_ns)"')
	tr -d . <events.txt >nanoseconds.txt
	grep -qE " $start: $1=$tid " nanoseconds.txt
	grep -qE " $end: $2=$tid " nanoseconds.txt
}

true_of_summary() {
	expect '.tables.threads | all(.waited_ns == .runnable_ns + .blocked_ns) and any(.comm == "low")'
}

true_of_explain() {
	expect '.tables.stalls | any(.comm == "low" and .culprit_comm == "medium")'
}

# The client sends 40 requests, of which every tenth takes 300 ms.
true_of_requests() {
	expect '.tables.endpoints | map([.comm, .direction, .count, .max_ns > 300e6, .p50_ns < 10e6]) | sort ==
		[["client", "out", 40, true, true], ["last", "in", 40, true, true]]'
}

fixture_for() {
	[ -d "$DATA/$1" ] && echo "$DATA/$1" || echo "$DATA/format-1"
}

# It sleeps 60 times, every 5 ms, and is once kept from its CPU for 22 ms.
true_of_timer() {
	expect 'any(.tables.threads[]; .comm == "loop" and .count >= 58 and .period_ns == 5e6 and .missed >= 3 and .max_ns > 17e6)'
}

true_of_wakeup() {
	longest_lies_between 'sched_waking: .* pid' 'sched_switch: .* next_pid'
}

true_of_sleep() {
	longest_lies_between 'sched_switch: .* prev_pid' 'sched_waking: .* pid'
}

true_of_io() {
	expect ".tables.classes[] | select(.class == \"sync\").count == $(count 'sys_exit: NR 74 ')"
}

true_of_block() {
	local sectors
	sectors=$(sed -n 's/.*block_rq_complete: .* + \([0-9]*\) .*/\1/p' events.txt | jq -s add)
	expect "[.tables.devices[].bytes] | add == 512 * $sectors"
}

true_of_syscalls() {
	expect "[.tables.syscalls[].errors] | add == $(count 'sys_exit: NR [0-9]+ = -')"
}

true_of_irq() {
	expect "[.tables.softirqs[].count] | add == $(count softirq_exit:)"
}

true_of_cpu() {
	expect "[.tables.cpus[].switches] | add == $(count sched_switch:)"
}

true_of_mem() {
	expect "[.tables.threads[].allocations] | add == $(count mm_page_alloc:)"
}

true_of_pairs() {
	expect "[.tables.pairs[].count] | add == $(count 'tracing_mark_write: E')"
}

# An export does not say which process was the command.
true_of_breakdown() {
	local from to
	from=$(sed -En 's/.* ([0-9]+)\.([0-9]+): sched_process_exec: .*/\1\2/p' events.txt | head -1)
	to=$(sed -En 's/.* ([0-9]+)\.([0-9]+): sched_switch: prev_comm=sh .*prev_state=Z.*/\1\2/p' events.txt | tail -1)
	[ ! -d "$input" ] || expect "[.tables.breakdown[].duration_ns] | add == $((to - from))"
}

true_of_info() {
	expect ".tables.events[] | select(.name == \"sched_waking\").count == $(count sched_waking:)"
}

true_of_events() {
	expect ".tables.events | map(select(.name == \"sched_switch\")) | length == $(count sched_switch:)"
}

@test "the reports are those that have a check here" {
	[ "$(reports | sort)" = "$(compgen -A function true_of_ | sed s/true_of_// | sort)" ]
}

@test "every report gives the same rows in json, jsonl and csv, and renders as text and html" {
	for report in $(reports); do
		show() { lrec analyze "$report" --limit 50 --format "$1" "$(fixture_for "$report")"; }
		rows=$(show json | jq '[.tables[]][0] | length')
		[ "$rows" -gt 0 ]
		[ "$(show jsonl | jq -s length)" = "$rows" ]
		[ "$(show csv | wc -l)" = $((rows + 1)) ]
		show text | grep -q ' events, 0 lost'
		show html | grep -q '<table'
	done
}

@test "every report agrees with the events, in a recording, a trace.dat and text" {
	for report in $(reports); do
		fixture=$(fixture_for "$report")
		lrec analyze export --to ftrace -o events.txt "$fixture"
		lrec analyze export --to trace.dat -o trace.dat "$fixture"
		for input in "$fixture" trace.dat events.txt; do
			echo "$report $input"
			lrec analyze "$report" --limit 0 --format json -o report.json "$input"
			"true_of_$report" <report.json
		done
	done
}
