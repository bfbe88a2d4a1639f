#!/usr/bin/env bats
# Python's frames are named with no flag. $LREC_PYTHONS lists the interpreters to try.
# shellcheck disable=SC2016
load ../support/common
load ../support/recorder
load ../support/flight
load ../support/code

# callers FUNCTION: from payloads, the callers of each frame of it, as stacks.py prints them.
callers() {
	awk -F '\t' -v name="$1" '
		function end() { if (stack) print substr(stack, 2); stack = through = "" }
		$1 ~ /^(sample|wait|waker)$/ { end() }
		$1 == "module" { is_jit = 0 }
		$1 == "jit" { is_jit = 1 }
		$1 == "frame" && is_jit {
			sub(/^py::([^:]*\.)?/, "", $3)
			if (through) stack = stack " " $3
			through = through || index($3, name ":") == 1
		}
		END { end() }'
}

@test "stacks agree with traceback, also in code that is freed at once, and hold no value" {
	require_x86
	for python in ${LREC_PYTHONS:-python3}; do
		lrec record -- "$python" "$PROGRAMS/stacks.py" 0 >truth
		payloads >all
		callers work <all >running
		callers rest <all >waiting
		echo "# $python: $(wc -l <running) running, $(wc -l <waiting) waiting, $(cat running waiting | grep -cvxFf truth) differ" >&3
		[ "$(wc -l <running)" -gt 20 ]
		[ "$(wc -l <waiting)" -gt 5 ]
		grep -q '^made' running
		grep -q '价格.*größe' waiting
		run -1 grep -vxFf truth running waiting
		check_no_secret
		# sorted() is native code between the two.
		grep -A1 'py::.*<lambda>' all | grep -q '^module'
	done
}

@test "a program that embeds Python" {
	require_x86
	python3-config --embed --ldflags >/dev/null || skip "there is no Python to link with"
	echo 'int Py_BytesMain(int, char **); int main(int argc, char **argv) { return Py_BytesMain(argc, argv); }' >host.c
	# shellcheck disable=SC2046
	gcc host.c -o host $(python3-config --embed --ldflags) -Wl,-rpath,"$(python3-config --prefix)/lib" ||
		skip "libpython is not installed"
	PYTHONHOME=$(python3-config --prefix) lrec record -- ./host "$PROGRAMS/shop.py"
	check_shop shop.py
}

@test "a thread that has waited since before the recording" {
	require_x86
	for python in ${LREC_PYTHONS:-python3}; do
		rm -f truth
		background sh -c 'exec "$0" "$1" 20 >truth' "$python" "$PROGRAMS/stacks.py"
		eventually test -s truth
		lrec record -p "$PID" -d 100ms
		"$TOOLS/record_notes" lrec.data/notes | sed -n 's/^waiting\t[0-9]*\t//p' |
			sed 's/\\n/\n/g; s/\\t/\t/g' | callers rest >waiting
		[ "$(wc -l <waiting)" = 1 ]
		grep -xFf truth waiting
	done
}

@test "the holder of the GIL, and a lock that is not the GIL" {
	require_x86
	for python in ${LREC_PYTHONS:-python3}; do
		lrec record -- "$python" "$PROGRAMS/gil.py"
		check_shop gil.py
		stacks lock | expect '.stall.verdict | startswith("lock on the GIL: held by")'
	done
	lrec record -- python3 "$PROGRAMS/shop.py"
	stacks lock | expect '.stall.verdict | startswith("lock on prices")'
}
