#!/usr/bin/env bats
# Every report, on every kind of input that an export can make, in every format.
load ../support/common

REPORTS=(summary explain wakeup sleep io block syscalls irq cpu mem pairs info events)

@test "every report gives the same rows in json, jsonl and csv, and renders as text and html" {
	for report in "${REPORTS[@]}"; do
		show() { lrec analyze "$report" --limit 50 --format "$1" "$DATA/format-1"; }
		rows=$(show json | jq '[.tables[]][0] | length')
		[ "$rows" -gt 0 ]
		[ "$(show jsonl | jq -s length)" = "$rows" ]
		[ "$(show csv | wc -l)" = $((rows + 1)) ]
		show text | grep -q ' events, 0 lost'
		show html | grep -q '<table'
	done
}

@test "every report finds rows in a trace.dat and in text" {
	for target in trace.dat ftrace; do
		lrec analyze export --to $target -o exported "$DATA/format-1"
		for report in "${REPORTS[@]}"; do
			lrec analyze "$report" --limit 5 --format json exported |
				expect '[.tables[]][0] | length > 0'
		done
	done
}
