#!/usr/bin/env bats
load ../support/common
load ../support/sharing

@test "diff puts the cure of a real priority inversion first" {
	require_tracing
	chrt -f 1 true || skip "real-time priorities are refused here"
	lrec record -o before -- "$WORKLOADS/stalls" inversion 60
	lrec record -o after -- "$WORKLOADS/stalls" inversion-pi 60
	lrec analyze diff --format json before after |
		expect '.tables.changes[0] | [.comm, .what, .change] == ["high", "priority_inversion", -1]'
}

@test "a real thread name, path and marker stay text in every format" {
	require_tracing
	text=$'=<b>"\',\n\r\e\xff&x'
	lrec record -- "$WORKLOADS/hostile_text" "$text"
	stays_text "$text" wakeup --comm '=*'
	stays_text "$text" io --log --comm '=*'
	expect 'any(.tables.calls[]; .path // "" | contains("=<b>"))' <out.json
	stays_text "$text" events --comm '=*'
	expect 'any(.tables.events[]; .fields.buf // "" | startswith("=<b>"))' <out.json
}
