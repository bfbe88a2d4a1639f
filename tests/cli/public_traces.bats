#!/usr/bin/env bats
# What other tools wrote, against figures from decoders that share no code with lrec.
load ../support/common

setup() {
	require_public_traces
	cd "$PUBLIC" || return
}

# has_waits FILE COUNT THREADS TOTAL MAX TID
has_waits() {
	lrec analyze wakeup --format json "$1" | expect ".tables.threads |
		[(map(.count) | add), length, (map(.total_ns) | add), .[0].max_ns, .[0].tid] == [$2, $3, $4, $5, $6]"
}

# has_events FILE NAME COUNT
has_events() {
	lrec analyze info --format json "$1" | expect ".tables.events[] | select(.name == \"$2\").count == $3"
}

@test "Perfetto" {
	has_events android.perfetto-trace sched_switch 15267
	has_waits android.perfetto-trace 8580 161 1373133368 6130416 19734
}

@test "a newer perf, and simpleperf" {
	has_events newer-perf.data sched_switch 285
	has_events simpleperf-offcpu.data sched_switch 99
	has_events simpleperf-offcpu.data cpu-cycles 2270
}

@test "a janky app" {
	has_waits android-jank.html.zip 20522 214 1942619000 8978000 24998
	lrec analyze --format json android-jank.html.zip | expect '.tables.stalls |
		(.[0] | [.tid, .kind, .cause, .spans] == [24874, "frame", "busy", "input > deliverInputEvent > obtainView"]
			and .duration_ns >= 35448000) and all(.duration_ns < 500e6 and (.next_step | test("lrec (record|why)") | not))'
	lrec analyze wakeup --pid 24874 android-jank.html.zip | grep RenderThread
}

@test "switches without wakeups give the waits after preemption" {
	lrec analyze wakeup --preempted --log --format json arm64-v6.dat | expect '.tables.waits | length > 0 and all(.woken_by == "preemption")'
}

@test "LTTng's times are the time of day" {
	lrec analyze wakeup --log --limit 1 --wall-clock --format json ctf-arm32 |
		expect '.tables.waits[0] | .wall_time[:16] == (.end_ns / 1e9 | floor | todate)[:16]'
}
