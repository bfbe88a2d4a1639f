#!/usr/bin/env bats
# A recording says when its targets ended, and how.
# shellcheck disable=SC2016
load ../support/common
load ../support/recorder

# ended PID STATUS: the note of that end lies within the recording.
ended() {
	local time pid status
	read -r time pid status < <(notes target_end)
	[ "$pid $status" = "$1 $2" ]
	[ "$time" -gt "$(notes start | cut -d' ' -f1)" ]
	[ "$time" -le "$(notes end | cut -d' ' -f1)" ]
}

@test "COMMAND's end and status" {
	run -3 lrec record -P sched -- sh -c 'sleep 0.2; exit 3'
	[ "$(notes command)" = "sh ..." ]
	ended "$(notes target)" $((3 << 8))
	[ $(($(notes target_end | cut -d' ' -f1) - $(notes start | cut -d' ' -f1))) -ge 200000000 ]
	[ -z "$(notes interrupted)" ]
}

@test "an interruption, and the signal that ended COMMAND" {
	start_recorder lrec.data -P sched -- sh -c ': >started; exec sleep 20'
	eventually test -e started
	stop_recorder TERM || [ $? = 143 ]
	ended "$(notes target)" 15
	[ "$(notes interrupted | cut -d' ' -f2)" = 15 ]
}

@test "a -p process that is killed, or was a zombie already" {
	background sh -c 'sleep 20 & echo $! >child; exec sleep 20'
	eventually test -s child
	start_recorder lrec.data -P sched -p "$(cat child)"
	eventually sh -c '"$0" lrec.data/notes | grep -q ^scan' "$TOOLS/record_notes"
	sleep 0.2
	kill -KILL "$(cat child)"
	wait "$RECORDER"
	ended "$(cat child)" 9
	lrec record -P sched -p "$(cat child)"
	[ "$(notes target_end)" = "0 $(cat child) 9" ]
}
