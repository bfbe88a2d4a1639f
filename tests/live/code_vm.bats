#!/usr/bin/env bats
# Java's and JavaScript's frames are named with no flag. $LREC_JAVAS and $LREC_NODES list what to try,
# and $LREC_VM_SECONDS says for how long.
# shellcheck disable=SC2016
load ../support/common
load ../support/recorder
load ../support/flight
load ../support/code

# These only make the JVM's own account complete, and keep `work` a frame of its own.
TRUTHFUL=(-XX:+UnlockDiagnosticVMOptions -XX:+ShowHiddenFrames -XX:CompileCommand=quiet
	'-XX:CompileCommand=dontinline,Stacks::work')

build_stacks() {
	require_x86
	require javac
	[ -e "$BATS_FILE_TMPDIR/Stacks.class" ] ||
		javac --release 11 -encoding UTF-8 -d "$BATS_FILE_TMPDIR" "$PROGRAMS/Stacks.java" "$PROGRAMS/Made0000.java"
	cp "$BATS_FILE_TMPDIR"/*.class .
}

# start_stacks COMMAND...: it runs until descriptor 4 is closed.
start_stacks() {
	rm -f input truth
	mkfifo input
	background sh -c 'exec "$@" <input >truth' sh "$@"
	exec 4>input
	eventually test -s truth
}

# compare COMMAND...: 98% of its stacks agree with its own, and none is wrong. A busy machine gives
# few stacks, so five more may lack a frame.
compare() {
	local all agree lack wrong

	start_stacks "$@"
	lrec record -P sched,code -p "$PID" -d "${LREC_VM_SECONDS:-2}s"
	exec 4>&-
	wait "$PID"
	payloads >all
	read -r all agree lack wrong < <("$ROOT/tests/support/vm_stacks.py" truth <all)
	echo "# $1 ${*: -1}: of $all stacks, $agree agree, $lack lack frames and $wrong are wrong" >&3
	[ "$all" -ge 5 ]
	[ "$wrong" = 0 ]
	[ $((100 * (agree + 5))) -ge $((98 * all)) ]
	check_no_secret
}

@test "Java's stacks agree with its own, interpreted, compiled and inlined, and hold no value" {
	build_stacks
	for java in ${LREC_JAVAS:-java}; do
		for mode in variety recompile; do
			compare "$java" "${TRUTHFUL[@]}" -Xmx32m Stacks "$mode"
		done
	done
}

@test "a Java method that is freed at once is named, and not after the twin that takes its memory" {
	build_stacks
	for java in ${LREC_JAVAS:-java}; do
		compare "$java" "${TRUTHFUL[@]}" -Xbatch -Xmx32m Stacks churn
	done
}

@test "Java threads that have waited since before the recording agree with jstack" {
	build_stacks
	for java in ${LREC_JAVAS:-java}; do
		start_stacks "$java" Stacks variety
		"$(dirname "$(realpath "$(command -v "$java")")")/jstack" "$PID" >dump
		# A blocked thread tries its monitor now and then, and has no wait at that moment.
		for _ in 1 2; do
			lrec record -P sched,code -p "$PID" -d 50ms
			"$TOOLS/record_notes" lrec.data/notes | sed -n 's/^waiting\t[0-9]*\t//p'
		done >waiting
		exec 4>&-
		for thread in blocked reader; do
			expected=$(sed -n "/^\"$thread\"/,/^\$/s/^\tat //p" dump | grep -v Lambda |
				sed -E 's/\(.*Native Method\)/:0/; s/\(.*:([0-9]+)\)/:\1/' | xargs)
			found=$(grep -m 1 -F "${expected%%:*}" waiting | grep -oP 'java::.*?:\d+' | grep -v 'Lambda' |
				sed -E 's/^java::([^\\]*).*:/\1:/' | xargs)
			[ -n "$expected" ]
			diff <(echo "$found") <(echo "$expected")
		done
	done
}

@test "JavaScript's stacks agree with V8's profile, and hold no value" {
	require_x86
	require node
	for node in ${LREC_NODES:-node}; do
		for mode in variety recompile inlined; do
			compare "$node" --expose-gc --allow-natives-syntax "$PROGRAMS/stacks.js" "$mode"
		done
	done
}

@test "a JavaScript function that is freed at once is named, and not after the twin that takes its memory" {
	require_x86
	require node
	for node in ${LREC_NODES:-node}; do
		compare "$node" --expose-gc "$PROGRAMS/stacks.js" churn
	done
}
