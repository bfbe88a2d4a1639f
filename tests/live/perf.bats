#!/usr/bin/env bats
# What perf records here, read directly and through perf script.
load ../support/common
load ../support/recorder

EVENTS=(-e sched:sched_switch -e sched:sched_waking -e sched:sched_wakeup_new)
# On two CPUs, the pair may keep up with each other and seldom sleep.
LOAD=(taskset -c 0 perf bench sched pipe -l 2000)

waits() {
	lrec analyze wakeup --log --format csv "$1" | cut -d, -f1-4 | sort
}

agrees_with_text() {
	perf script --ns --show-lost-events -i "$1" >text
	waits "$1" >direct
	waits text | diff direct -
	[ "$(wc -l <direct)" -gt 1000 ]
}

@test "perf sched record" {
	perf sched record -q -- "${LOAD[@]}"
	agrees_with_text perf.data
}

@test "a pipe, compression, and a folder" {
	perf record -q -a -z "${EVENTS[@]}" -o - -- sh -c '"$@" >/dev/null' sh "${LOAD[@]}" >pipe.data
	agrees_with_text pipe.data
	perf record -q -a -z --threads "${EVENTS[@]}" -o folder -- "${LOAD[@]}"
	agrees_with_text folder
}

@test "call chains say why a thread slept" {
	perf record -q -g --kernel-callchains "${EVENTS[@]}" -a -- "${LOAD[@]}"
	report sleep --comm 'sched-pipe' --log perf.data | expect '[.tables.sleeps[] | select(.reason == "reading a pipe")] | length > 1000'
}

@test "switch records show a program's turns on the CPU" {
	perf record -q -e dummy --switch-events --sample-cpu -- "${LOAD[@]}"
	report cpu perf.data | expect '.tables.threads[:2] | all(.runs >= 1990 and .runs < 4100)'
}
