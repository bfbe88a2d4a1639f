#!/usr/bin/env bats
# shellcheck disable=SC2016
load ../support/common
load ../support/feather

records() {
	printf '%s\n' "$@" | feather f.bin
}

pairs() {
	lrec analyze pairs --format json "$@" f.bin
}

@test "every overhead at once, the first pair included, without suspensions" {
	records '10 104' '14 105' '20 30' '22 38' '50 39' '53 31' '60 104' '66 105' '70 150' '79 151'
	pairs | expect '.trace.format == "feather-trace" and
		[.tables.pairs[] | [.name, .count, .total_cycles]] == [["150", 1, 9], ["CXS", 2, 10], ["LOCK", 1, 5]]'
	pairs --top --limit 1 --name 'C*' | expect '.tables.instances | map([.start_cycles, .duration_cycles]) == [[60, 6]]'
}

@test "latencies are nanoseconds whatever the clock" {
	records '7000 208' '4000 104' '8000 105' '9000 208'
	pairs | expect '(.tables.pairs | map(.name)) == ["CXS"] and .tables.latencies[0].max_nsec == 9000'
	pairs --cycles-per-us 2000 | expect '
		[.tables.pairs[] | [.name, .total_ns]] == [["RELEASE_LATENCY", 16000], ["CXS", 2000]]'
	run -0 lrec analyze pairs --log f.bin
	[[ $output != *RELEASE_LATENCY* && $output == *"2 latencies are in nanoseconds"* ]]
	run -2 pairs --min 1us
	[[ $output == *--cycles-per-us* ]]
}

@test "records are put in sequence, and both counters may wrap" {
	records '5 105 seq=0' "$((2 ** 48 - 10)) 104 seq=4294967295" '30 105 seq=2' '20 104 seq=1'
	pairs --log | expect '.trace.lost_events == 0 and (.tables.instances | map(.duration_cycles)) == [15, 10]'
}

@test "holes, missing ends and filters are each counted" {
	records '10 104' '11 105 seq=5' '20 104' '21 104' '22 105 irq=1' '30 104 type=0' '32 105 type=0' \
		'40 104 cpu=1 pid=7' '43 105 cpu=1 pid=7' '50 190 type=0' '51 191 type=0'
	pairs | expect '.trace.lost_events == 3
		and .quality == {discarded_intervals: 1, without_begin: 1, without_end: 1, filtered_out: 2}
		and (.tables.pairs | map([.name, .count, .incomplete, .across_gap, .best_effort, .interrupted]))
			== [["CXS", 1, 1, 1, 1, 1], ["SEND_RESCHED", 1, 0, 0, 0, 0]]'
	pairs --best-effort --interrupted --name CXS --group-by cpu |
		expect '.tables.pairs | map([.cpu, .count]) == [[1, 1], [0, 2]]'
	pairs --best-effort --rt --tid 7 --group-by thread | expect '.tables.pairs | map([.tid, .count]) == [[7, 1]]'
}

@test "a cut file is read and marked, and a foreign or empty one is refused" {
	records '10 104' '14 105' '20 104' '26 105'
	truncate -s -1 f.bin
	pairs 2>err | expect '.tables.pairs[0].count == 1 and .trace.complete == false'
	grep -q 'cut short' err
	for foreign in "$ROOT/LICENSE" "$BUILD/lrec" /dev/null; do
		run -1 lrec analyze pairs "$foreign"
		[[ $output == *"$foreign"* ]]
	done
	head -c 4096 /dev/zero >f.bin
	run -1 pairs
}

@test "the public file gives what ft2csv does, and the pairs that it skips" {
	require_public_traces
	cp "$PUBLIC/feather/overheads.bin" f.bin
	for name in SCHED LOCK; do
		pairs --log --name "$name" | jq -r '.tables.instances | sort_by(.start_cycles)[]
			| "\(.start_cycles), \(.end_cycles), \(.duration_cycles)"' >ours
		tail -n +3 ours | diff - <(sort "$PUBLIC/feather/$name.csv")
	done
}
