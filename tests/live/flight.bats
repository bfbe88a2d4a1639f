#!/usr/bin/env bats
# The flight recorder. LREC_FULL_SIZE=1 runs the stall for a minute and the endurance test for ten.
# shellcheck disable=SC2016
load ../support/common
load ../support/recorder
load ../support/flight

@test "one stall under load gives one snapshot, which names the culprit" {
	half=${LREC_FULL_SIZE:+30000}
	background sh -c 'while :; do cat /etc/passwd | wc -l; done >/dev/null'
	run_clean lrec record -P none --keep 2s --after 100ms --trigger "wakeup>15ms,comm=db$$" \
		--metrics-file lrec.prom -- "$WORKLOADS/one_stall" "db$$" "${half:-500}" "${half:-300}"
	[ "$status" = 0 ]
	has_snapshots lrec.data 1
	snapshot=$(snapshots lrec.data)
	report explain --comm "db$$" "$snapshot" | expect '.trace.complete and (.tables.stalls[0]
		| .cause == "preempted" and .culprit_comm == .comm + "-hog" and .duration_ns >= 2e7)'
	head -5 "$snapshot/summary.txt" | grep "db$$-hog"
	[ "$(metric "triggers_fired_total{trigger=\"wakeup>15ms,comm=db$$\"}")" = 1 ]
}

@test "the cool-down and the limit bound the snapshots" {
	background lrec record -o cool --trigger "wakeup>15ms,comm=db$$" --after 0 2>/dev/null
	cool=$PID
	eventually has_segment cool
	mkdir saved saved/snapshot-mine saved/snapshot-20200101T000000.000Z
	touch saved/snapshot-20200101T000000.000Z/.uploaded
	lrec record --trigger "wakeup>15ms,comm=db$$" --after 0 --cooldown 0 --max-snapshots 1 \
		--snapshot-dir saved -- "$WORKLOADS/one_stall" "db$$" 100 600 2 2>log
	kill -INT "$cool"
	wait "$cool"
	has_snapshots cool 1
	[ "$(grep -c 'lrec: saved' log)" = 2 ]
	[ "$(snapshots saved)" = "$(grep -o 'saved/snapshot-[^ ]*Z' log | sort | tail -1)" ]
	[ -d saved/snapshot-mine ]
	[ ! -e saved/snapshot-20200101T000000.000Z ]
}

@test "sleep, io and span triggers fire, and add their profiles" {
	mkfifo slow
	lrec record -P none --after 0 --metrics-file lrec.prom --trigger 'span>20ms,name=req*' \
		--trigger 'io>20ms,path=*/slow,syscall=read' --trigger 'block>1h' \
		--trigger "sleep>20ms,comm=nap$$" -- bash -c '
		printf "nap$0" >/proc/self/comm
		exec 4>$LREC_MARKER 5<>"$PWD/slow"
		echo "B|$$|request" >&4
		(sleep 0.2; echo >&5) &
		read -r <&5
		echo "E|$$" >&4' $$
	[ "$(metric 'triggers_fired_total{trigger="span>20ms,name=req*"}')" = 1 ]
	[ "$(metric 'triggers_fired_total{trigger="io>20ms,path=*/slow,syscall=read"}')" = 1 ]
	[ "$(metric "triggers_fired_total{trigger=\"sleep>20ms,comm=nap$$\"}")" -ge 1 ]
	[ "$(metric 'triggers_fired_total{trigger="block>1h"}')" = 0 ]
	"$TOOLS/record_notes" lrec.data/notes.0 | grep -P '^profiles\tsched,stacks,block,io$'
}

# Its descriptor is opened after the start, by a process that then loses its parent.
ORPHAN='printf orphan >/proc/self/comm
	exec 4>$LREC_MARKER 5>"$PWD/opened early" 6<>idle
	echo $$ >orphan.pid
	for ((i = 0; i < 6000; i++)); do echo $i >&4 && echo >&5 || break; read -r -t 0.01 <&6; done'

@test "a late snapshot has names, descriptors and symbols, and leaves no gap" {
	mkfifo idle
	start_flight lrec.data -P stacks,io --keep 1s --after 0 -- sh -c '(bash -c "$0" &); exec sleep 60' "$ORPHAN"
	eventually test ! -e lrec.data/notes.0
	kill -USR1 "$RECORDER"
	eventually has_snapshots lrec.data 1
	stop_recorder TERM || true
	snapshot=$(snapshots lrec.data)
	orphan=$(cat orphan.pid)

	report sleep --tid "$orphan" --max-interruptible all "$snapshot" | expect '.trace.complete
		and .tables.threads[0].pid == $pid and (.tables.reasons[0].reason | test("select|poll"))' \
		--argjson pid "$orphan"
	lrec analyze watch "$snapshot" --trigger 'io>0ns,path=*/opened early' | grep "orphan ($orphan)"
	for recording in "$snapshot" lrec.data; do
		lrec analyze events "$recording" --format jsonl >rows
		report info "$recording" | expect '.trace | .events == $count and .lost_events == 0
			and .start_ns <= $first.time_ns and .end_ns >= $last.time_ns' \
			--argjson count "$(wc -l <rows)" --argjson first "$(head -1 rows)" \
			--argjson last "$(tail -1 rows)"
		grep -F '"name":"print"' rows | jq -s . |
			expect 'map(.fields.buf | tonumber) | .[0] > 0 and . == [range(.[0]; .[-1] + 1)]'
	done
	rm "$(compgen -G "$snapshot/events.0.*" | sort -V | tail -1)"
	report info "$snapshot" | expect '.trace.complete | not'
}

@test "recording goes on, and says so, when followers die or fall behind, or saving fails" {
	mkdir gone
	start_flight lrec.data --keep 64K --keep 2s --trigger 'wakeup>1h' --after 0 --snapshot-dir gone \
		--metrics-file lrec.prom
	background lrec analyze wakeup --follow --interval 100ms --format json >periods 2>log
	eventually pgrep -P "$RECORDER" lrec-analyze
	kill -KILL "$(pgrep -P "$RECORDER" lrec-analyze)"
	eventually grep -q 'died (Killed). Recording goes on' lrec.data.log
	rmdir gone
	kill -USR1 "$RECORDER"
	eventually test -s periods
	eventually pgrep -P "$RECORDER" lrec-analyze
	watcher=$(pgrep -P "$RECORDER" lrec-analyze)

	kill -STOP "$watcher" "$PID"
	newest=$(compgen -G 'lrec.data/notes.*' | sort -V | tail -1)
	unread=lrec.data/notes.$((${newest##*.} + 1))
	eventually test -e "$unread"
	eventually test ! -e "$unread"
	eventually grep -q 'behind. Recording goes on' lrec.data.log
	kill -CONT "$watcher" "$PID"
	eventually grep -q 'caught up' lrec.data.log
	eventually grep -q 'fell behind' log
	kill -TERM "$PID"
	wait "$PID"
	jq -s . periods | expect '.[-1].trace | .lost_events > 0 and (.complete | not)'

	stop_recorder
	grep 'cannot save a snapshot in gone' lrec.data.log
	[ "$(metric watcher_deaths_total) $(metric snapshots_failed_total)" = '1 1' ]
	report info | expect '.trace.complete and .trace.lost_events == 0'
}

@test "the metrics file is always whole, and ends with the recording's totals" {
	start_recorder lrec.data --metrics-file lrec.prom
	eventually test -e lrec.prom
	[ "$(metric recording)" = 1 ]
	exec 5<lrec.prom
	kill -USR1 "$RECORDER"
	stop_recorder
	grep -x 'lrec_recording 1' <&5
	grep 'only while recording with --keep' lrec.data.log
	[ "$(metric recording)" = 0 ]
	report info | expect '.trace.events == $said' \
		--argjson said "$(awk '/^lrec_writer_events_total/ { n += $2 } END { print n }' lrec.prom)"

	lrec record -d 10ms --trigger 'wakeup>1h,comm=a"b\c' --metrics-file lrec.prom
	[ "$(stat -c %a lrec.prom*)" = 644 ]
	label='[a-z]+="([^"\\]|\\["\\])*"'
	run -1 grep -Ev "^# HELP lrec_[a-z_]+ .+\$|^# TYPE lrec_[a-z_]+ (counter|gauge|histogram)\$|^lrec_[a-z_]+(\\{$label(,$label)*\\})? [0-9.]+\$" lrec.prom
}

anonymous_kib() {
	awk '/^RssAnon/ { n += $2 } END { print n }' "/proc/$1/status" "/proc/$2/status" "/proc/$3/status"
}

@test "disk use and memory stay flat" {
	[ -n "${LREC_FULL_SIZE:-}" ] || skip "takes ten minutes; set LREC_FULL_SIZE=1"
	start_flight lrec.data --keep 5s --trigger 'wakeup>1h' --trigger 'io>1h' -- \
		sh -c 'while :; do cat /etc/passwd | wc -l; done >/dev/null'
	background lrec analyze sleep --follow --interval 1s >/dev/null
	sleep 120
	processes=("$RECORDER" "$(pgrep -P "$RECORDER" lrec-analyze)" "$PID")
	disk=$(du -sk lrec.data | cut -f1) memory=$(anonymous_kib "${processes[@]}")
	sleep 480
	[ "$(du -sk lrec.data | cut -f1)" -lt $((disk * 2)) ]
	[ "$(anonymous_kib "${processes[@]}")" -lt $((memory * 5 / 4)) ]
	stop_recorder TERM || true
}
