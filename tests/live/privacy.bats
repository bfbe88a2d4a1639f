#!/usr/bin/env bats
# What a recording, and all that is made from it, must not hold.
# shellcheck disable=SC2016
load ../support/common
load ../support/recorder

# It is in no file name, which would be recorded rightly.
SECRET=$(printf 'hunter%s' 2-zq9x)

# with_secret LREC_ARGUMENT...: in arguments, a title, the environment, the stack and written data.
with_secret() {
	TOKEN=$SECRET lrec "$@" -- sh -c '"$0" "$1"; true' "$WORKLOADS/secretive" "--password=$SECRET" \
		"postgres://me:$SECRET@db" 2>verdict
	grep -q "$SECRET" written
}

# Every chunk's body. The payloads of events may be stored column by column, and `events` shows those.
unpack() {
	cat "$1"/* | python3 -c '
import struct, subprocess, sys
data, bodies = sys.stdin.buffer.read(), b""
while data:
    assert data[:4] == b"LREC"
    size, = struct.unpack_from("<I", data, 12)
    bodies, data = bodies + data[56:56 + size], data[56 + size:]
subprocess.run(["zstd", "-dc"], input=bodies, check=True)'
}

make_everything() {
	local name format
	mkdir made
	cp verdict made/
	unpack lrec.data >made/unpacked
	for name in summary explain info events; do
		for format in text json jsonl csv html; do
			lrec analyze $name --format $format -o made/$name.$format
		done
	done
	for format in $(lrec analyze export --to '' 2>&1 | sed 's/.* is not //; s/,\| or / /g'); do
		lrec analyze export --to "$format" -o "made/export.$format"
	done
	lrec analyze events --format json made/export.trace.dat >made/dat.events
	lrec analyze explain --format json made/export.trace.dat >made/dat.explain
	[ -s made/export.sqlite ]
	grep -q secretive made/unpacked
}

@test "a secret is in no byte of a recording, a report or an export" {
	for command in why record; do
		with_secret $command
		make_everything
		run -1 grep -rlai -e "$SECRET" -e "$(printf %s "$SECRET" | od -An -tx1 | tr -d ' ')" made
		rm -r made
	done
}

@test "--args keeps arguments and titles" {
	with_secret why --args
	[[ $(notes command) == *"--password=$SECRET postgres://me:$SECRET@db" ]]
	lrec analyze explain | grep "last running as \"worker --password=$SECRET\""
}

@test "a title has the program, and the arguments that name files where it runs" {
	mkdir folder
	# lrec may take 250 ms to read a title.
	echo 'sleep 1; true' >folder/step.sh
	touch input
	lrec record -P sched -- sh -c 'cd folder; sh -e step.sh input ../input; true' -x input absent input
	[ "$(notes command)" = "sh ... input ..." ]
	[[ $(notes recorder) == *" lrec record -P sched -- sh ... input ..." ]]
	notes process | grep -E ' 1 sh step.sh ../input$'
	notes process | grep -E ' 1 sleep$'
}

@test "a running target's title gives way to its program's name" {
	background bash -c 'exec -a "$0" sleep 20' "postgres: me $SECRET/db idle"
	eventually grep -q ^postgres "/proc/$PID/cmdline"
	lrec record -P sched -p "$PID" -d 100ms
	[ "$("$TOOLS/record_notes" lrec.data/notes | awk -F '\t' -v pid="$PID" '$1 == "process" && $2 == pid { print $6 }' | sort -u)" = sleep ]
}
