#!/usr/bin/env bats
# A recording of each released format version gives the reports that it always has.
# Later releases may add columns, tables and rows of new kinds, so only what was there is compared.
load ../support/common

@test "format version 1" {
	for expected in "$DATA"/format-1.expected/*.json; do
		# shellcheck disable=SC2016
		lrec analyze "$(basename "$expected" .json)" --limit 8 --format json "$DATA/format-1" | expect '
			def holds($old): if ($old | type) == "object"
				then . as $new | all($old | keys[]; . as $key | $new[$key] | holds($old[$key]))
				elif ($old | type) == "array"
				then . as $new | length == ($old | length) and
					all(range(length); . as $i | $new[$i] | holds($old[$i]))
				else . == $old end;
			holds($expected[0])' --slurpfile expected "$expected"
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
