#!/usr/bin/env bats
# shellcheck disable=SC2016
load ../support/common
load ../support/sharing
load ../support/sql

equals_reports() {
	python3 "$ROOT/tests/support/sql_equals_reports.py" "$@"
}

@test "single intervals add up to each report's figures" {
	for trace in format-1 requests timer; do equals_reports "$DATA/$trace"; done >compared
	[ "$(sort -u compared | xargs)" = 'block cpu explain irq pairs requests sleep syscalls timer wakeup' ]
}

@test "and so they do in the public traces" {
	require_public_traces
	for trace in "$PUBLIC"/*; do
		[[ $trace == */README.md || $trace == */feather ]] || equals_reports "$trace"
	done >compared
	[ "$(grep -c wakeup compared)" -ge 8 ]
}

@test "the manual's ten queries find something" {
	lrec analyze export -o all.db "$DATA"/{format-1,requests,timer,code}
	for n in {1..10}; do
		rows "$(manual_query "$n")" all.db | expect 'length > 0' || { echo "query $n"; false; }
	done
	[ -z "$(manual_query 11)" ]
}

@test "percentile and overlap" {
	rows 'WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n WHERE x < 200)
		SELECT percentile(x, 0) a, percentile(x, 50) b, percentile(x, 99.9) c, percentile(nullif(x, x), 50) d,
		overlap(0, 10, 4, 20) e, overlap(0, 10, 10, 20) f, overlap(0, 10, 15, 20) g, overlap(0, NULL, 1, 2) h FROM n' "$DATA/demo" |
		expect '[.[0][]] == [1, 100, 200, null, 6, 0, 0, null]'
	run -1 lrec analyze sql 'SELECT percentile(1, 101)' "$DATA/demo"
}

@test "a mistake gets SQLite's message and the nearest name, before any trace is read" {
	for mistake in 'SELECT * FROM wakeup;no such table;wakeups' 'SELECT duration FROM calls;no such column;duration_ns' \
		'SELECT percentil(1, 2);no such function;percentile'; do
		IFS=';' read -r query message nearest <<<"$mistake"
		run -2 lrec analyze sql "$query" absent
		[[ $output == *"$message"*"'$nearest'"* ]]
	done
}

@test "a query only reads" {
	lrec analyze export -o all.db "$DATA/demo"
	cp all.db before
	for query in 'DELETE FROM stalls' "ATTACH 'made' AS other" "VACUUM INTO 'made'" 'SELECT 1; DROP TABLE stalls' ''; do
		run -2 lrec analyze sql "$query" all.db
	done
	run -1 lrec analyze sql -o all.db 'SELECT 1' all.db
	run -2 lrec analyze sql --comm high 'SELECT 1' all.db
	cmp all.db before
	[ ! -e made ]
}

@test "an empty table says why" {
	run -0 lrec analyze sql 'SELECT * FROM block_requests' "$DATA/timer"
	[[ $output == *"lacks the events for 'block_requests'"* ]]
}

@test "a recording is loaded once, under any name" {
	cp -r "$DATA/demo" copy
	echo later | tee copy/.uploaded >copy/summary.txt
	lrec analyze export -o once.db "$DATA/demo" "$DATA/code"
	lrec analyze export -o often.db "$DATA/demo" copy
	lrec analyze export -o often.db copy "$DATA/code"
	[ "$(sqlite3 once.db .dump)" = "$(sqlite3 often.db .dump)" ]
	rows 'SELECT count(*) n FROM recordings' "$DATA/demo" copy "$DATA/code" | expect '.[0].n == 2'
}

@test "the time that snapshots share is loaded once, in either order" {
	tar -xf "$DATA/release-1.1.0/snapshots.tar.xz"
	snapshots=(snapshot-*)
	lrec analyze export -o alone.db "${snapshots[1]}"
	lrec analyze export -o together.db "${snapshots[@]}"
	lrec analyze export -o apart.db "${snapshots[0]}"
	lrec analyze export -o apart.db "${snapshots[1]}"
	lrec analyze export -o reversed.db "${snapshots[1]}" "${snapshots[0]}"
	sums="SELECT count(*), sum(duration_ns) FROM wakeups; SELECT count(*), sum(duration_ns) FROM calls;
		SELECT count(*) FROM requests; SELECT sum(switches) FROM cpus"
	for database in together.db apart.db reversed.db; do
		# Each of two runs has one such stall. The first is in both snapshots.
		rows "SELECT sum(occurrences) n FROM stalls WHERE comm = 'front' AND culprit_comm = 'store'" $database |
			expect '.[0].n == 2'
		rows 'SELECT count(*) n FROM recordings' $database | expect '.[0].n == 2'
		[ "$(sqlite3 $database "$sums")" = "$(sqlite3 alone.db "$sums")" ]
	done
}

@test "a recording around a loaded snapshot adds both of its ends" {
	tar -xf "$DATA/release-1.1.0/snapshots.tar.xz"
	snapshots=(snapshot-*)
	lrec analyze export --to clickhouse -o all "${snapshots[1]}"
	IFS=$'\t' read -r start series < <(tail -1 all/recordings.tsv | cut -f 10,13)
	# Between the two runs, in which nothing is asked.
	printf 'recording_id\tseries_id\tstart_ns\tend_ns\tcomplete\n1\t%s\t%s\t%s\t1\n' \
		"$series" $((start + 2000000000)) $((start + 3000000000)) >loaded
	lrec analyze export --to clickhouse --loaded loaded -o ends "${snapshots[1]}"
	diff <(sort all/requests.tsv) <(sort ends/requests.tsv)
	[ "$(wc -l <ends/wakeups.tsv)" -lt "$(wc -l <all/wakeups.tsv)" ]
	[ "$(wc -l <ends/recordings.tsv)" = 2 ]
	[ "$(wc -l <ends/stalls.tsv)" -gt "$(wc -l <all/stalls.tsv)" ]
	[ -z "$(cut -f 2 ends/stalls.tsv | sort | uniq -d)" ]
	run -1 lrec analyze export --to clickhouse --loaded "$ROOT/LICENSE" -o ends "${snapshots[1]}"
	run -2 lrec analyze export --loaded loaded -o ends.db "${snapshots[1]}"
}

@test "a light recording has a row for each request that it counted" {
	lrec analyze export -o light.db "$DATA/release-1.1.0/light"
	median=$(jq '.tables.endpoints[] | select(.comm == "front" and .direction == "in").p50_ns' \
		"$DATA/release-1.1.0/light.expected/requests.json")
	for input in light.db "$DATA/release-1.1.0/light"; do
		rows "SELECT count(*) n, percentile(duration_ns, 50) p50, sum(duration_ns > 1e8 AND NOT estimated) slow
			FROM requests WHERE comm = 'front' AND direction = 'in'" "$input" |
			expect ".[0] | .n == 600 and .slow == 2 and (.p50 / $median - 1 | fabs) < 0.04"
		rows "$(manual_query 4)" "$input" | expect 'map(.requests) | add == 630'
	done
}

@test "a database says that a light recording has only slow calls" {
	lrec analyze export -o light.db "$DATA/release-1.1.0/light"
	run -0 lrec analyze sql 'SELECT count(*) FROM calls' light.db
	[[ $output == *"'calls' has only those from 1.00 ms"* ]]
	run -0 lrec analyze sql 'SELECT count(*) FROM wakeups' light.db
	[[ $output != *light* ]]
}

@test "a load that fails or is killed leaves the database as it was" {
	lrec analyze export -o all.db "$DATA/demo"
	sqlite3 all.db .dump >before
	size=$(stat -c %s all.db)
	run -1 lrec analyze export -o all.db "$DATA/code" absent
	sqlite3 all.db .dump | cmp - before
	run -1 lrec analyze export -o new.db absent
	[ ! -e new.db ]

	planned_trace --ms 20000 100:10:a 100:10:b 100:10:c >long
	lrec-analyze export -o all.db long &
	until [ "$(stat -c %s all.db)" -gt "$size" ]; do sleep 0.01; done
	kill -KILL $!
	wait $! || [ $? = 137 ]
	rows 'SELECT count(*) n FROM recordings' all.db | expect '.[0].n == 1'
	sqlite3 all.db .dump | cmp - before
}

@test "loads into one new database take turns, though some fail" {
	for round in {1..12}; do
		loads=()
		for input in absent "$DATA/demo" absent "$DATA/timer" absent "$DATA/requests"; do
			lrec-analyze export --tables threads -o "$round.db" "$input" 2>>errors &
			[ "$input" = absent ] || loads+=($!)
		done
		for load in "${loads[@]}"; do wait "$load"; done
		wait
		[ "$(sqlite3 "$round.db" 'SELECT count(DISTINCT recording_id) FROM threads')" = 3 ]
	done
	run -1 grep -v absent errors
}

@test "a file that is not lrec's database is left alone" {
	echo precious >notes.db
	run -1 lrec analyze export -o notes.db "$DATA/demo"
	[ "$(cat notes.db)" = precious ]
}

@test "one problem has one fingerprint on every host" {
	planned_trace --ms 100 20000:9000:worker-7 >here
	planned_trace --ms 200 1000:10:other 30000:8000:worker-12 >there
	rows "SELECT DISTINCT fingerprint FROM stalls WHERE comm LIKE 'worker%'" here there | expect 'length == 1'
	rows 'SELECT fingerprint FROM stalls WHERE rank = 1' "$DATA/code" | expect '.[0].fingerprint == "lock api rebuild_index"'
}

@test "names and paths stay text" {
	hostile_trace
	lrec analyze export -o all.db "$HOSTILE_PATH"
	sqlite3 all.db "$HOSTILE_QUERY" | is_hostile_text
	stays_text '<img src=x>' sql 'SELECT comm FROM threads' all.db
}
