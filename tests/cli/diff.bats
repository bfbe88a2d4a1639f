#!/usr/bin/env bats
load ../support/common
load ../support/sharing

# AFTER is twice as long and has other ids. Only db is slower in it.
setup_file() {
	export BEFORE=$BATS_FILE_TMPDIR/before AFTER=$BATS_FILE_TMPDIR/after
	planned_trace 1000:100:db 2000:40:web 250000:10:rare 5000:20:gone >"$BEFORE"
	planned_trace --ms 2000 --first-tid 700 250000:12:rare 2000:40:web 1000:150:db 5000:20:new >"$AFTER"
}

compare() {
	lrec-analyze diff --format json "$@"
}

@test "threads are matched by name, and the biggest change is first" {
	compare "$BEFORE" "$AFTER" >json
	expect '.tables.changes[0] | [.comm, .what, .before_ns, .after_ns, .change] == ["db", "runnable", 1e8, 1.5e8, 0.5]' <json
	expect '.tables.threads[0] | [.comm, .p99_before_ns, .p99_after_ns, .p99_delta_ns, .p99_change, .note] == ["db", 1e5, 1.5e5, 5e4, 0.5, null]' <json
	expect '[.tables.changes[] | select(.delta_ns) | .delta_ns | fabs] | . == (sort | reverse)' <json
}

@test "a longer trace of the same work is no change" {
	compare --comm web "$BEFORE" "$AFTER" >json
	expect '.tables.changes == [] and [.tables.traces[].length_ns] == [1e9, 2e9]' <json
	expect '.tables.states[0] | .running_before_ns == 5e7 and .running_after_ns == 5e7' <json
	gzip -c "$BEFORE" | lrec-analyze diff "$BEFORE" - | grep -q 'Nothing changed'
}

@test "few samples and unmatched names are marked" {
	compare "$BEFORE" "$AFTER" | expect '.tables.threads | map({(.comm): [.note, .few_samples, .p99_change]}) | add ==
		{db: [null, false, 0.5], web: [null, false, 0], rare: ["few samples", true, 0.2],
		 gone: ["only before", false, null], new: ["only after", false, null]}'
}

@test "threads of one name are pooled sample by sample" {
	planned_trace 1000:100:pool 1000:100:pool 200000:900:pool >pooled
	# Five of 2,005 waits are slow: that is the p999 of the pool, and the median of one thread.
	compare pooled pooled | expect '.tables.threads | length == 1 and (.[0] | .count_after == 2005 and
		(.p99_after_ns / 1e5 - 1 | fabs) < 0.01 and (.p999_after_ns / 9e5 - 1 | fabs) < 0.01)'
}

@test "--begin and --end cut both traces" {
	compare --begin +200ms --end +700ms --comm db "$BEFORE" "$AFTER" |
		expect '[.tables.traces[].length_ns] == [5e8, 5e8] and .tables.threads[0].count_before == 500 and
			.tables.states[0].runnable_after_ns == 1.5e8'
}

@test "curing a priority inversion is the first change" {
	planned_trace --inversion plain 1000:100:db >ill
	planned_trace --inversion inherit --ms 1500 --first-tid 300 1000:110:db >cured
	compare ill cured | expect '.tables.changes[0] | [.comm, .what, .after_ns, .count_before, .change] ==
		["high", "priority_inversion", 0, 10, -1] and .before_ns == 320100000'
	# From nothing there is no percentage, but it exceeds any.
	run -3 lrec-analyze diff --comm high --fail-if 'stalled>+1000%' -o report cured ill
	[[ $output == *priority_inversion* ]]
}

@test "one unlucky sample is noise, however large" {
	planned_trace 1000:100:db 600000:2:rare >calm
	planned_trace 1000:100:db 600000:4000:rare >unlucky
	compare calm unlucky | expect '.tables.changes | any(.change > 1000) and all(.outcome == "noise")'
	[ "$(lrec-analyze diff calm unlucky | sed -n 1p)" = "Nothing changed by more than noise." ]
}

@test "people get only what changed beyond noise, but a gate and --limit 0 see every row" {
	planned_trace --inversion plain 600000:2:rare 5000:20:gone 500000:1:brief >ill
	planned_trace --inversion inherit 600000:4000:rare >cured
	run -0 lrec-analyze diff ill cured
	[[ $output == *"high "*"better"* && $output == *"gone "*"only before"* && $output == *"--limit 0"* ]]
	[[ $output != *rare* && $output != *brief* && $output != *noise* ]]
	for options in '--limit 0' '--table changes' '--sort p99_change'; do
		# shellcheck disable=SC2086
		[[ $(lrec-analyze diff $options ill cured) == *"rare "*"+199900.0%"*noise* ]]
	done
	run -3 lrec-analyze diff --fail-if 'change>1000' -o report ill cured
	[[ $output == *comm=rare* ]]
}

@test "more work is a change, and so is a thread in one trace only" {
	planned_trace 1000:0:db >calm
	planned_trace 200:0:db >busy
	planned_trace 1000:0:db 1000:500:new >joined
	[ "$(lrec-analyze diff calm busy | sed -n 1p)" = "Changed: db, time running, from 100 ms to 500 ms in each second." ]
	[[ $(lrec-analyze diff calm joined | sed -n 1p) == "Nothing changed"*", of what is in both traces." ]]
}

@test "two commands are compared in seconds, row by row" {
	PYTHONPATH=$ROOT/tests/support python3 -B -c 'from made_pages import *
for name, ms in (("slow", 2000), ("again", 2100), ("fixed", 1)): save(deploy(ms), name)'
	run -0 lrec-analyze diff slow fixed
	[[ ${lines[0]} == "2.35 s to 0.35 s: faster"* && $output != *"per second"* ]]
	[[ $(lrec-analyze diff fixed slow) == "0.35 s to 2.35 s: slower"* ]]
	[[ $(lrec-analyze diff slow again) == "2.35 s to 2.45 s: the same"*"Nothing changed"* ]]
	compare slow fixed | expect '.tables.changes | map([.comm, .kind, .what, .before_ns, .after_ns, .outcome]) ==
		[["sleep", "path", "sleep", 2e9, 1e6, "better"]]'
	run -3 lrec-analyze diff --fail-if 'elapsed>+4%' slow again
	run -0 lrec-analyze diff --fail-if 'elapsed>+5%' slow again
	# A part of a command has no such time, and a gate on it cannot pass.
	compare --comm gzip slow fixed | expect '.tables.command == [] and all(.tables.changes[]; .kind != "path")'
	run -3 lrec-analyze diff --fail-if 'elapsed>+5%' "$BEFORE" "$AFTER"
}

@test "--fail-if tests a percentage, a difference or the new value" {
	for met in 'p99>+20%' 'p99>49%' 'p99>+49us' 'p99>149us' 'runnable>+20%' 'p99_before<101us'; do
		run -3 lrec-analyze diff --comm db --fail-if "$met" -o report "$BEFORE" "$AFTER"
	done
	for unmet in 'p99>+50%' 'p99<-1%' 'p99>+50us' 'p99>150us' 'running>+1%' 'stalled>+1%' 'lost>0'; do
		run -0 lrec-analyze diff --comm db --fail-if "$unmet" -o report "$BEFORE" "$AFTER"
	done
	run -3 lrec-analyze diff --fail-if 'p99>+30%' -o report "$BEFORE" "$AFTER"
	[[ ${#lines[@]} == 1 && $output == *"comm=db p99_before=100 us p99_after=150 us p99_change=+50.0%"* ]]
}

@test "--fail-if fails when there is nothing to compare, and sees loss in either trace" {
	for name in typo gone; do
		run -3 lrec-analyze diff --comm $name --fail-if 'p99>+20%' "$BEFORE" "$AFTER"
	done
	planned_trace --lose 7 1000:100:db >lossy
	run -3 lrec-analyze diff --fail-if 'lost>0' lossy "$AFTER"
	[[ $output == *"totals are too low"* ]]
}

@test "tables can be chosen, sorted and cut" {
	lrec-analyze diff --format csv --table threads --sort comm --limit 3 "$BEFORE" "$AFTER" >out
	[ "$(cut -d, -f1 out | xargs)" = "comm db gone new" ]
}

@test "another report's percentiles can be compared" {
	lrec-analyze diff wakeup --format json --group-by total --comm db "$BEFORE" "$AFTER" |
		expect '.tables.latencies | map([.name, .p50_change]) == [["all", 0.5]]'
	run -2 lrec-analyze diff wakeup "$BEFORE" "$AFTER"
	[[ $output == *--group-by* ]]
}

@test "traces of different formats are compared" {
	require_public_traces
	lrec-analyze wakeup --comm surfaceflinger --format json "$PUBLIC/systrace.html" >own
	planned_trace 1000:100:surfaceflinger | gzip >planned
	compare planned "$PUBLIC/systrace.html" |
		expect "(.tables.traces | .[0].format != .[1].format) and (.tables.threads[0] |
			[.comm, .p99_before_ns, .max_after_ns] == [\"surfaceflinger\", 1e5, $(jq '.tables.threads[0].max_ns' own)])"
}

@test "Feather-Trace files are compared in cycles" {
	require_public_traces
	file=$PUBLIC/feather/overheads.bin
	lrec-analyze diff pairs --format json "$file" "$file" |
		expect '.tables.latencies | any(.name == "SCHED") and all(.p99_change == 0 and .p99_after_cycles > 0)'
	run -3 lrec-analyze diff pairs --fail-if 'p99>1' "$file" "$file"
	run -2 lrec-analyze pairs --fail-if 'p99>2ms' "$file"
	[[ $output == *"bare count"* ]]
}

@test "wrong usage and missing traces are refused, and no input is overwritten" {
	run -2 lrec-analyze diff "$BEFORE"
	run -2 lrec-analyze diff - -
	run -2 lrec-analyze diff --interval 1s "$BEFORE" "$AFTER"
	run -2 lrec-analyze diff --sort nothing "$BEFORE" "$AFTER"
	run -1 lrec-analyze diff --format html -o page "$BEFORE" missing
	[ ! -e page ]
	for input in "$BEFORE" "$AFTER"; do
		run -1 lrec-analyze diff -o "$input" "$BEFORE" "$AFTER"
		grep -q sched_switch "$input"
	done
}
