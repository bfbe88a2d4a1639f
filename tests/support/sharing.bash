# shellcheck shell=bash
# For the tests of html, diff and --fail-if.

planned_trace() {
	python3 "$ROOT/tests/support/planned_trace.py" "$@"
}

require_chromium() {
	require_programs chromium
}

# Runs the Python on stdin with `page`, a browser, and fails on any console error or request.
in_browser() {
	PYTHONPATH=$ROOT/tests/support python3 -B -c '
import sys
from browser import Browser
with Browser() as page:
    exec(compile(sys.stdin.read(), "test", "exec"))
    page.evaluate("0")
    assert not page.problems, page.problems'
}

# stays_text TEXT ARGUMENT...: every format of that report shows TEXT, and none lets it act.
stays_text() {
	local format
	for format in text json csv html; do
		lrec-analyze "${@:2}" --limit 0 --format "$format" -o "out.$format" || return
	done
	python3 "$ROOT/tests/support/stays_text.py" "$1" out
}
