#!/usr/bin/env bats
# Reading a recording while it grows.
# shellcheck disable=SC2016
load ../support/common
load ../support/recorder
load ../support/flight

@test "following gives the same totals as analyzing afterwards, across segments too" {
	load='for i in $(seq 40); do cat /etc/passwd | wc -l; sleep 0.02; done >/dev/null'
	start_flight rolling --keep 1h --after 0 --threads cpu -- sh -c "$load"
	rolling=$RECORDER
	start_recorder plain -d 1s --threads cpu
	followers=()
	for recording in plain rolling; do
		for name in wakeup sleep; do
			background report $name $recording --follow >$name.$recording
			followers+=("$PID")
		done
	done
	background lrec analyze wakeup plain --follow --interval 200ms --format jsonl >periods 2>/dev/null
	kill -USR1 "$rolling"
	wait "${followers[@]}" "$PID" "$rolling" "$RECORDER"
	for recording in plain rolling; do
		for name in wakeup sleep; do
			diff <(report $name $recording | jq .) <(jq . $name.$recording)
		done
	done
	jq -s . periods | expect '(map(.count) | add) == ($whole[0].tables.threads | map(.count) | add)
		and (map(.period_start_ns) | unique | length) >= 5' --slurpfile whole wakeup.plain
}

@test "rows come while all is idle, with the host and the time; a killed recorder ends it" {
	mkfifo go end
	start_recorder lrec.data -P none --threads cpu -- sh -c 'read -r _ <go; echo now >$LREC_MARKER; read -r _ <end'
	background lrec analyze events --follow --wall-clock --format jsonl >rows 2>log
	before=$(date +%s)
	echo >go
	eventually grep -q now rows
	expect '.host == $host and (.wall_time | sub("\\.[0-9]{9}Z"; "Z") | fromdate | . >= $before and . <= now)' \
		--arg host "$(uname -n)" --argjson before "$before" <rows
	kill -KILL "$RECORDER"
	echo >end
	wait "$PID"
	grep incomplete log
}
