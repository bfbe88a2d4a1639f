#!/usr/bin/env bats
# Kills, bad disks and stalls. LREC_FULL_SIZE=1 runs them at a size that takes about 15 minutes.
# shellcheck disable=SC2016
load ../support/common
load ../support/recorder

# size SHORT FULL
size() {
	if [ -n "${LREC_FULL_SIZE:-}" ]; then echo "$2"; else echo "$1"; fi
}

# Either an incomplete recording, or a clear word that there is none.
readable_but_incomplete() {
	local json
	if json=$(report info "$1" 2>error); then
		expect '.trace.complete | not' <<<"$json"
	else
		grep -iE 'nothing (was )?recorded|No such file' error
	fi
}

@test "after SIGKILL the last second is readable, and instances and probes go" {
	mkfifo go
	span=()
	[ ! -e "$TRACING/uprobe_events" ] || span=(--span "$WORKLOADS/record_calls:nest")
	start_recorder lrec.data "${span[@]}" -- \
		sh -c 'exec 7>$LREC_MARKER; echo early >&7; sleep 1; kill -KILL $PPID; read -r _ <go'
	wait "$RECORDER" || true
	instance=$(compgen -G "$TRACING/instances/lrec-${RECORDER}_????????")
	eventually grep -qx 0 "$instance/events/enable"
	echo >go
	eventually left_nothing "$RECORDER"
	report events | expect '(.trace.complete | not) and any(.tables.events[]; .name == "print")'
	notes symbol | grep -w do_nanosleep
}

@test "recorders killed at random moments leave readable recordings and no instance" {
	RANDOM=1
	for ((i = 0; i < $(size 5 100); i++)); do
		background lrec record -o "killed$i" -p $$
		sleep "0.$(printf %03d $((RANDOM % $(size 300 900))))"
		kill -KILL "$PID"
		wait "$PID" || true
		readable_but_incomplete "killed$i"
	done
	for pid in "${STARTED[@]}"; do
		eventually left_nothing "$pid"
	done
}

@test "clean removes a dead recorder's leftovers and spares a live one, from any pid namespace" {
	start_recorder alive -P sched
	alive=$RECORDER
	run -1 lrec record -o alive
	[[ $output == *"another lrec is recording"* ]]
	for cleaner in "unshare --pid --fork --mount-proc lrec clean" "lrec record -P none -- true"; do
		rm -rf dead
		start_recorder dead -p $$
		kill -STOP "$RECORDER"
		kill -KILL "$(pgrep -P "$RECORDER" -x lrec-guardian)" "$RECORDER"
		wait "$RECORDER" || true
		run $cleaner
		eventually left_nothing "$RECORDER"
	done
	grep -x 1 "$(kernel_state "$alive")/tracing_on"
	RECORDER=$alive stop_recorder
	report info alive | expect '.trace.complete and .trace.lost_events == 0'
}

@test "recorders that start together, beside cleaners, all keep their instances" {
	for _ in 1 2; do
		background sh -c 'while :; do lrec clean 2>/dev/null; done'
	done
	seq 16 | xargs -P 4 -I {} lrec record -q -P sched,syscalls -b 64K -o {} -- true
	for name in {1..16}; do
		report info "./$name" | expect '.trace.complete and .trace.events > 0'
	done
}

@test "whichever write fails, the recorder says so and the rest is readable" {
	for fault in $(size full "full once"); do
		for ((n = 1; ; n++)); do
			run_clean "$TOOLS/record_bad_disk" "$fault" $n -o "$fault$n" -P none --threads 1 -- \
				"$WORKLOADS/record_markers" "$(size 9000 60000)"
			[ "$status" != 0 ] || break
			[ "$status" = 125 ]
			[[ $output == *"cannot write to $fault$n: "@(No space|Input/output)* ]]
			readable_but_incomplete "$fault$n"
		done
		[ $n -gt 5 ]
		report info "$fault$n" | expect .trace.complete
	done
}

@test "a full disk stops the recording, which says why" {
	mkdir small
	run -1 unshare --mount sh -c 'mount -t tmpfs -o size=700k none small || exit 9
		stress-ng -q --switch 1 -t 60 & lrec record -o small/out; status=$?
		kill $!; cp -r small/out lrec.data; exit $status'
	[[ $output == *"No space left on device"*"what was written is kept"* ]]
	notes end | grep "No space left"
	report info | expect '.trace.events > 1000 and (.trace.complete | not)'
}

@test "--max-size bounds a recording" {
	background stress-ng -q --switch 1 -t 60
	run -0 lrec record --max-size 400K
	kill "$PID"
	[[ $output == *"within --max-size"* ]]
	size=$(cat lrec.data/* | wc -c)
	((size > 100 * 1024 && size <= 400 * 1024))
	report info | expect .trace.complete
}

@test "a mapped ring that someone else clears has a gap" {
	lrec record -P none -- taskset -c 0 sh -c 'for word in a b c; do echo $word >$LREC_MARKER; done
		sleep 0.4; echo cleared >$LREC_MARKER; : >"${LREC_MARKER%_marker}"; echo d >$LREC_MARKER'
	notes stream | grep -q mmap || skip "this kernel cannot map rings"
	report info | expect '.tables.gaps | length == 1'
	report events | expect '.tables.events[-1].fields.buf | test("^d")'
}

@test "a slow disk causes counted loss" {
	"$TOOLS/record_bad_disk" slow 4 -P none --threads 1 -b 64K -- "$WORKLOADS/record_markers" 60000
	check_markers 60000
}

@test "a disk that hangs does not hang the recorder" {
	[ -n "${LREC_FULL_SIZE:-}" ] || skip "takes 20 seconds; set LREC_FULL_SIZE"
	background "$TOOLS/record_bad_disk" hang 4 -d 1s 2>log
	wait "$PID" || [ $? = 1 ]
	grep "do not return" log
	eventually left_nothing "$PID"
}

@test "a writer that is short of CPU time is not taken for a disk that hangs" {
	[ -n "${LREC_FULL_SIZE:-}" ] || skip "takes 45 seconds; set LREC_FULL_SIZE"
	"$TOOLS/record_bad_disk" busy 4 -d 1s
	report info | expect .trace.complete
}

@test "a closed or blocked stderr harms nothing" {
	lrec record -P sched -o closed --thread-stats=10ms -d 50ms <&- >&- 2>&-
	report info closed | expect .trace.complete
	mkfifo blocked
	exec 8<>blocked
	dd if=/dev/zero of=blocked oflag=nonblock bs=4096 2>/dev/null || true
	lrec record -P sched --thread-stats=10ms -d 100ms 2>blocked
	report info | expect '.trace.complete and .trace.end_ns - .trace.start_ns < 2e9'
}

@test "with the recorder paused under load, a probe is never reported later than it was" {
	background stress-ng -q --switch 1 -t 60
	load=$PID
	start_recorder lrec.data -P sched -b 256K -- "$WORKLOADS/record_probe" "$(size 1200 4000)" >truth
	for ((i = 0; i < $(size 2 5); i++)); do
		sleep 0.2
		kill -STOP "$RECORDER"
		sleep 0.3
		kill -CONT "$RECORDER"
	done
	wait "$RECORDER"
	kill "$load"
	report wakeup --comm probe --pid "$(notes target)" | expect '.trace.lost_events > 0 and
		(.tables.threads[0] | .count > 10 and .count <= $truth.count + 2 and
		.max_ns <= $truth.max_ns and .total_ns <= $truth.total_ns)' --argjson truth "$(cat truth)"
}

@test "memory and descriptors stay flat" {
	usage() {
		echo "$(awk '/^RssAnon/ { print $2 }' "/proc/$RECORDER/status")" \
			"$(find "/proc/$RECORDER/fd" | wc -l)"
	}
	[ -n "${LREC_FULL_SIZE:-}" ] || ! grep -q __asan_init "$BUILD/lrec" || skip "ASan holds freed memory"
	background stress-ng -q --switch 1 --fork 1 -t 700
	load=$PID
	start_recorder lrec.data --thread-stats=100ms -p "$load"
	sleep "$(size 1 30)"
	read -r memory files < <(usage)
	sleep "$(size 1 570)"
	read -r later_memory later_files < <(usage)
	stop_recorder
	kill "$load"
	echo "# $memory KiB and $files descriptors, then $later_memory and $later_files" >&3
	((later_files <= files + 1 && later_memory < memory + $(size 16384 4096)))
}
