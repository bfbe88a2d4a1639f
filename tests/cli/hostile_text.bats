#!/usr/bin/env bats
# Whatever a trace calls its threads stays text in every format.
load ../support/common
load ../support/sharing

NAMES=('<img src=x>' '</script><b>' '<!--&amp;' $'a"b\'c,d;e' '=cmd|calc!A1' '@SUM(1)' '-2+x' '+x'
	$'\e[2J\a\t\x7f' $'\xff\xc0\xafz\xe2\x82' $'\xc2\x9b\xe2\x80\xaex' '__proto__' 'Ünï 线程')

@test "thread names stay text in every format" {
	planned_trace --ms 100 "${NAMES[@]/#/20000:9000:}" >trace
	stays_text "${NAMES[0]}" summary trace
	for name in "${NAMES[@]:1}"; do
		python3 "$ROOT/tests/support/stays_text.py" "$name" out
	done
}

@test "markers stay text in every format" {
	marker=$'=1+1</td></script><script>alert(1)</script>"\'\e]0;x\a\xfe'
	planned_trace --ms 1 --marker "$marker" 1000:10:db >trace
	stays_text "$marker" events trace
}

@test "a comparison keeps names and the traces' own paths as text" {
	planned_trace --ms 100 $'1000:10:=<i>"\e\xff' >$'<b>\e\xff'
	planned_trace --ms 100 $'1000:90:=<i>"\e\xff' >after
	stays_text $'=<i>"\e\xff' diff $'<b>\e\xff' after
}

@test "--fail-if names a row without steering the terminal" {
	planned_trace --ms 10 $'1000:500:\e[2J\xff' >trace
	run -3 lrec-analyze wakeup --fail-if 'max>1us' -o /dev/null trace
	[[ $output == *'comm=\x1b[2J\xff '* ]]
}

@test "charts and tooltips show names as text" {
	require_chromium
	planned_trace --ms 100 "${NAMES[@]/#/20000:9000:}" >trace
	lrec-analyze --format html -o page.html trace
	in_browser <<'PYTHON'
page.open("page.html")
name = "<img src=x>"
assert f"{name} (100)" in page.texts(".verdict b")
assert f"{name} (100)" in page.texts(".timeline .lane")
assert name in page.hover(".verdict")[0]
page.click(".controls:has(~ .chart .flame) input")
frames = page.texts(".flame .thread")
assert all(any(text.startswith(wanted) for text in frames) for wanted in (name, "__proto__")), frames
assert page.evaluate("document.querySelectorAll('img, td b, script').length") == 1
PYTHON
}
