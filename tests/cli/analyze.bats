#!/usr/bin/env bats
# What all reports share: options, views, formats and errors.
load ../support/common

setup_file() {
	export MADE=$BATS_FILE_TMPDIR/made
	"$TOOLS/generate" "$MADE" 2 60 20000
}

wakeup() {
	lrec analyze wakeup --format json "$@" "$MADE"
}

total_of() {
	wakeup "$@" | jq -c '[.tables[][]] | [(map(.count) | add), (map(.total_ns) | add)]'
}

@test "every grouping, period and view adds up to the log" {
	log=$(wakeup --log | jq -c '.tables.waits | [length, (map(.duration_ns) | add)]')
	for by in thread process prio cpu total; do
		[ "$(total_of --group-by $by)" = "$log" ]
	done
	[ "$(total_of --interval 30ms | jq -sc 'transpose | map(add)')" = "$log" ]
	wakeup --hist | expect "[.tables.histogram[].count] | add == ${log}[0]"
}

@test "--top is the log sorted, and a limit keeps the longest" {
	[ "$(wakeup --top --limit 7 | jq -c '[.tables.waits[].duration_ns]')" = \
		"$(wakeup --log | jq -c '[.tables.waits[].duration_ns] | sort | reverse | .[:7]')" ]
}

@test "filters select what the log says they should" {
	selects() {
		[ "$(wakeup --log "${@:2}" | jq -c .tables.waits)" = \
			"$(wakeup --log | jq -c "[.tables.waits[] | select($1)] | select(length > 0)")" ]
	}
	selects '.tid == 1003 or .tid == 1040' --tid 1003,1040
	selects '.comm | test("^worker-00001")' --comm 'worker-00001?'
	selects '.cpu == 1' --cpu 1
	selects '.duration_ns >= 20000 and .duration_ns <= 30000' --min 20us --max 30us
	selects '.start_ns >= 1050000000 and .end_ns <= 1100000000' --begin +50ms --end 1.1
}

@test "--sort, --reverse and --relative" {
	wakeup --sort total | expect '[.tables.threads[].total_ns] | . == (sort | reverse)'
	wakeup --sort tid --reverse | expect '[.tables.threads[].tid] | . == (sort | reverse)'
	wakeup --log --relative | expect '.tables.waits[0].start_ns < 1e6'
}

@test "csv and jsonl have the rows of json" {
	rows=$(wakeup | jq -c '.tables.threads[]')
	[ "$(wakeup --format jsonl | jq -c .)" = "$rows" ]
	[ "$(wakeup --format csv | tail -n +2 | cut -d, -f1,3,6)" = \
		"$(jq -r '"\(.tid),\(.comm),\(.total_ns)"' <<<"$rows")" ]
}

@test "text fits the terminal, and says what it left out" {
	for report in wakeup "wakeup --top" summary info; do
		# shellcheck disable=SC2086
		[ "$(COLUMNS=72 lrec analyze $report "$MADE" | wc -L)" -le 72 ]
	done
	lrec analyze wakeup "$MADE" | grep '40 more; --limit 0'
}

@test "a report says which events it lacks, and leaves an earlier result alone" {
	echo earlier >result
	run -1 lrec analyze block -o result "$MADE"
	[[ $output == *"has no block_"*"lrec record -P sched,block"* ]]
	[ "$(cat result)" = earlier ]
}

@test "mistakes get the cause and the cure" {
	refuses() {
		run "-$1" lrec analyze "${@:3}"
		[[ $output == *"$2"* ]]
	}
	refuses 2 "Did you mean 'wakeup'" wakuep "$MADE"
	refuses 2 "Did you mean '--sort'" wakeup --srot max "$MADE"
	refuses 2 "It has: tid pid comm" wakeup --sort size "$MADE"
	refuses 2 "It has: threads" wakeup --table nothing "$MADE"
	refuses 2 "such as 500us" wakeup --min fast "$MADE"
	refuses 1 "runs from 1.000000000" wakeup --begin 500 "$MADE"
	refuses 1 "make one with 'lrec record'" wakeup
	refuses 1 "cannot write" wakeup -o /dev/full "$MADE"
}

@test "results do not depend on the number of threads" {
	"$TOOLS/generate" large 3 30 400000
	one_cpu=$(awk '/^Cpus_allowed_list/ { sub(/[-,].*/, "", $2); print $2 }' /proc/self/status)
	for window in +0 +1s; do
		[ "$(lrec analyze wakeup --begin $window --format json large)" = \
			"$(taskset -c "$one_cpu" lrec analyze wakeup --begin $window --format json large)" ]
	done
}

@test "at 80 columns, the time of the worst stays and a reason loses only its end" {
	export COLUMNS=80
	lrec analyze wakeup "$DATA/format-1" | sed -n 2p | grep max_start
	lrec analyze sleep --group-by reason --max-interruptible all "$DATA/format-1" >shown
	grep '\.\.' shown
	run -1 grep '[a-z]\.\.[a-z].* [a-z]* .*  ' shown
}

@test "a narrow terminal does not break a command that is to be pasted" {
	lrec analyze explain "$DATA/format-1" | grep -o "lrec analyze [^']*" >whole
	for width in {40..80..5}; do
		COLUMNS=$width lrec analyze explain "$DATA/format-1" | grep -o "lrec analyze [^']*" | diff - whole
	done
}

@test "help takes a command, and a count of one is singular" {
	[ "$(lrec help record)" = "$(lrec record --help)" ]
	[ "$(lrec help analyze wakeup)" = "$(lrec analyze wakeup --help)" ]
	[ "$(lrec analyze help sql)" = "$(lrec analyze sql --help)" ]
	echo 'a-1 [000] 1.0: sched_waking: comm=b pid=2 prio=120 target_cpu=000' | lrec analyze events - | grep '1 CPU, 1 event, '
}

@test "the totals of periods add up to the trace's" {
	events() { sed -n 's/.* CPUs, \([0-9,]*\) events\?,.*/\1/p' | tr -d , | jq -s add; }
	[ "$(lrec analyze wakeup --interval 300ms "$DATA/demo" | events)" = "$(lrec analyze wakeup "$DATA/demo" | events)" ]
}
