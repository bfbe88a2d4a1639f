#!/usr/bin/env bats
# A recording of each released format version gives the reports that it always has.
# Later releases may add columns, tables and rows of new kinds, so only what was there is compared.
# shellcheck disable=SC2016
load ../support/common

RELEASE=$DATA/release-1.1.0

# gives_expected RECORDING: each report in RECORDING.expected.
gives_expected() {
	for expected in "$1".expected/*.json; do
		lrec analyze "$(basename "$expected" .json)" --limit 8 --format json "$1" | expect '
			def holds($old): if ($old | type) == "object"
				then . as $new | all($old | keys[]; . as $key | $new[$key] | holds($old[$key]))
				elif ($old | type) == "array"
				then . as $new | length == ($old | length) and
					all(range(length); . as $i | $new[$i] | holds($old[$i]))
				else . == $old end;
			holds($expected[0])' --slurpfile expected "$expected"
	done
}

@test "format version 1" {
	gives_expected "$DATA/format-1"
}

@test "a light recording of 1.1.0" {
	gives_expected "$RELEASE/light"
}

@test "its requests, calls and turns are those that were planted" {
	lrec analyze requests --format json "$RELEASE/light" | expect '
		[.tables.endpoints[] | [.comm, .direction, .count]] | sort ==
		[["client", "out", 600], ["front", "in", 600], ["front", "out", 30], ["store", "in", 30]]'
	lrec analyze requests --top --comm front --direction in --format json "$RELEASE/light" | expect '
		[.tables.requests[].duration_ns] as [$first, $second] | $client[0].slowest_ns as [$longest, $next]
		| 300e6 < $first and $first < $longest and 200e6 < $second and $second < $next' \
		--slurpfile client "$RELEASE/light.client.json"
	lrec analyze events --limit 0 --format json "$RELEASE/light" |
		expect 'any(.tables.events[]; .name == "turn" and .comm == "front" and .time_ns - .fields.since > 100e6)'
}

@test "its stalls have the planted victim, cause and culprit" {
	lrec analyze explain --comm front --limit 0 --format json "$RELEASE/light" | expect '.tables.stalls |
		any(.comm == "front" and .cause == "waiting_on_task" and .culprit_comm == "store") and
		any(.comm == "front" and .cause == "busy")'
	lrec analyze summary --format json "$RELEASE/light" | expect 'any(.tables.stalls[]; .culprit_comm == "store")'
}

@test "a database of 1.1.0 is queried, keeps its rows, and takes new ones in every column" {
	xz -dc "$RELEASE/light.db.xz" | tee old.db >grown.db
	lrec analyze sql --format json 'SELECT comm, cause, culprit_comm FROM stalls WHERE rank = 1' old.db |
		expect '[.tables.results[][]] == ["front", "waiting_on_task", "store"]'
	lrec analyze export -o grown.db "$DATA"/{format-1,code}
	lrec analyze export -o new.db "$DATA"/{format-1,code}
	for source in old.db new.db; do
		sqlite3 $source "SELECT t.name, group_concat('[' || c.name || ']')
			FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' GROUP BY 1" >tables
		[ "$(wc -l <tables)" -ge 15 ]
		while IFS='|' read -r table columns; do
			query="SELECT count(*) FROM $table; SELECT $columns FROM $table"
			sqlite3 $source "$query" >expected
			sqlite3 grown.db "ATTACH '$source' AS source; CREATE TEMP VIEW $table AS SELECT * FROM main.$table
				WHERE recording_id IN (SELECT recording_id FROM source.recordings); $query" | diff expected -
		done <tables
	done
}

@test "the fixture shows the stall that was planted in it" {
	lrec analyze explain --comm high --rt --format json "$DATA/demo" |
		expect '.tables.stalls[0] | .cause == "priority_inversion" and .culprit_comm == "medium"'
}

@test "a recording that has the name of a later report still opens by that name" {
	cp -r "$ROOT/tests/data/format-1" timer
	[ "$(lrec analyze timer | tail -n +2)" = "$(lrec analyze summary timer | tail -n +2)" ]
	cp -r timer lrec.data
	[ "$(lrec analyze timer 2>&1)" = "$(lrec analyze timer lrec.data 2>&1)" ]
}
