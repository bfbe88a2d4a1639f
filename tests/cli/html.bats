#!/usr/bin/env bats
load ../support/common
load ../support/sharing

setup_file() {
	export DATA TRACE=$BATS_FILE_TMPDIR/trace
	planned_trace --inversion plain --lose 42 1000:900:zeta 2000:40:alpha 5000:1200:beta >"$TRACE"
}

@test "the summary explains a stall, and its tables sort and filter, with no error or request" {
	require_chromium
	lrec-analyze --format html -o page.html "$TRACE"
	lrec-analyze --format json -o page.json "$TRACE"
	in_browser <<'PYTHON'
import json
page.open("page.html")
assert page.texts(".verdict:nth-child(2) b") == ["high (105)", "32.0 ms", "medium (104)"]
assert page.texts(".verdict .cause")[0] == "Priority inversion"

card = ".stall:first-child"
assert page.texts(f"{card} .lane") == ["high (105)", "low (103)", "medium (104)", "CPU 3"]
assert page.evaluate(f"document.querySelectorAll('{card} .hop').length") == 1
assert page.texts("#tooltip") == []
tip = page.hover(f"{card} .segment")
assert "low (103)" in tip[0] and "30.0 ms" in tip[1] and "medium" in tip[2], tip
assert "0" in page.texts(f"{card} .axis text")
page.drag(f"{card} .timeline", 0.8, 1.02)
assert "0" not in page.texts(f"{card} .axis text")
page.click(f"{card} .zoom :last-child")
assert "0" in page.texts(f"{card} .axis text")

threads = "[data-table=threads]"
names = lambda: page.texts(f"{threads} td:nth-child(3)")
rows = json.load(open("page.json"))["tables"]["threads"]
page.click(f"{threads} [data-name=comm] button")
assert names() == sorted(row["comm"] for row in rows)
# By value: as text, 900 us would come before 1.20 ms.
page.click(f"{threads} [data-name=max_ns] button")
assert names() == [row["comm"] for row in sorted(rows, key=lambda row: -row["max_ns"])]
page.click(f"{threads} [data-name=max_ns] button")
assert names()[0] == min(rows, key=lambda row: row["max_ns"])["comm"]
page.type(f"{threads} input[type=search]", "ETA")
assert names() == ["zeta", "beta"]

assert "42 events lost" in page.hover(".gap rect")
assert page.texts(".heat") and page.texts(".histogram")
page.click(".flame .lock")
assert [text.split(" · ")[0] for text in page.texts(".flame .thread")] == ["all threads", "high"]
assert "futex_wait" in page.texts(".flame .code")

light = page.evaluate("getComputedStyle(document.body).color")
page.open("page.html", scheme="dark", width=400)
assert page.evaluate("getComputedStyle(document.body).color") != light
assert page.evaluate("document.documentElement.scrollWidth") <= 400
PYTHON
}

@test "other reports have their tables and charts, and tables need no script" {
	require_chromium
	lrec-analyze wakeup --comm alpha --format html -o wakeup.html "$TRACE"
	lrec-analyze --interval 500ms --relative --format html -o periods.html "$TRACE"
	lrec-analyze --comm typo --format html -o empty.html "$TRACE"
	for report in info events sleep explain; do
		lrec-analyze $report --format html -o $report.html "$TRACE"
	done
	"$TOOLS/generate" crowd 4 600 40000
	lrec-analyze explain --tid 1003 --at +150ms --format html -o crowd.html crowd
	planned_trace --inversion inherit >cured
	lrec-analyze diff --comm high --format html -o diff.html "$TRACE" cured
	in_browser <<'PYTHON'
page.open("wakeup.html")
count, = page.texts("[data-table=threads] td:nth-child(5)")
assert page.texts(".histogram > div") == [f"32.8 us – 65.5 us{count}"]
page.open("periods.html")
assert page.texts("h2.period")[:2] == ["From 0.000000000 to 0.500000000", "From 0.500000000 to 1.000000000"]
assert all(text.startswith("500 ms, ") for text in page.texts(".totals")[:2])
assert ["42 lost" in text for text in page.texts(".totals")].count(True) == 1
page.open("empty.html")
assert "--comm typo" in page.texts(".facts dd")
assert "filters" in page.texts(".lines")[0] and not page.texts(".stall")
page.open("crowd.html")
assert any(lane.endswith("other threads") for lane in page.texts(".lane"))
page.open("diff.html")
assert "priority inversion" in page.texts(".change")[0]
assert page.texts(".lines p")[0].startswith("Better: high, stalled by priority_inversion, from")
assert page.texts(".change.better") and not page.texts(".change.worse")
assert "noise" not in page.texts("td")
for report in ("info", "events", "sleep", "explain"):
    page.open(f"{report}.html")
    assert page.texts("td, .stall")
page.open("wakeup.html", scripts=False)
assert "alpha" in page.texts("td")
PYTHON
}

@test "the keyboard and a finger reach everything, and a phone shows it" {
	require_chromium
	lrec-analyze --format html -o page.html "$TRACE"
	in_browser <<'PYTHON'
page.open("page.html")
card = ".stall:first-child"
ticks = lambda: page.texts(f"{card} .axis text")
whole = ticks()
page.press("Tab", "ArrowDown")
assert "#1 high" in page.texts("#tooltip div")[0]
page.press("Escape")
assert not page.texts("#tooltip")
page.press("ArrowDown", "Enter")
assert page.focus_is_on(f"{card}[open] summary")
page.press("Tab", "ArrowRight")
first = page.texts("#tooltip div")
page.press("ArrowRight")
assert page.texts("#tooltip div") not in ([], first)
page.press("+", "+")
assert ticks() != whole and page.focus_is_on(f"{card} .chart")
page.press("0")
assert ticks() == whole
# What is chosen stays so, and on the screen, through zooming and moving.
chosen = lambda: page.texts("#tooltip div")
before = chosen()
page.press("+", "+", "-")
assert before and chosen() == before
page.open("page.html", height=300)
page.press("Tab", "ArrowDown", "Enter", "Tab", "ArrowRight")
seen = set()
for key in ("+", "ArrowDown", "+", "ArrowDown", "Shift ArrowRight", "ArrowDown", "ArrowDown", "0"):
    page.press(key)
    top, bottom = page.evaluate("{ const box = document.querySelector('.current').getBoundingClientRect(); [box.top, box.bottom] }")
    assert chosen() and 0 <= top <= bottom <= 300, key
    seen.add(chosen()[0])
assert any(text.startswith("CPU 3") for text in seen), seen
stops = 0
while not page.focus_is_on("[data-table] *"):
    page.press("Tab")
    stops += 1
    assert stops < 30 and not page.texts("#tooltip")

page.open("page.html", width=390)
assert page.evaluate("document.documentElement.scrollWidth") <= 390
for part in (".verdict .cause", ".verdict .culprit", f"{card} .bounds rect"):
    assert 0 < page.place(part, 0)[0] < page.place(part, 1)[0] < 390, part
whole = ticks()
page.swipe(f"{card} .timeline", 0.5, 0.9)
assert ticks() != whole
PYTHON
}

@test "charts show each stall where it was, and what is the target's" {
	require_chromium
	lrec-analyze --format html -o page.html "$TRACE"
	lrec-analyze --format json -o page.json "$TRACE"
	for fixture in requests timer code; do lrec-analyze --format html -o $fixture.html "$DATA/$fixture"; done
	in_browser <<'PYTHON'
import json
page.open("page.html")
worst = json.load(open("page.json"))["tables"]["stalls"][0]
figure = "figure:has(.heatmap)"
assert page.texts(f"{figure} b")[0] == "Waits on a lock or condition"
place = lambda selector: page.evaluate(f"[...document.querySelector('{figure}').querySelectorAll('{selector}')]"
                                       ".map(e => [Number(e.getAttribute('x')), Number(e.textContent)])")
(x0, t0), (x1, t1) = [tick for tick in place(".axis text") if tick[1] is not None][:2]
(x, rank), = [mark for mark in place(".mark text") if mark[1] == 1]
assert abs(t0 + (x - x0) / (x1 - x0) * (t1 - t0) - worst["start_ns"] / 1e9) < 1e-4
assert len(place(".mark")) == worst["occurrences"] > 1
dot = ".mark.like:nth-child(3 of .like)"
assert "#1, the worst of its group" in page.hover(dot)[1]
page.click(dot)
assert "worst of its group" in page.texts(".stall:first-child .chosen")[0]

page.open("requests.html")
assert any(title.startswith("Requests served") for title in page.texts(f"{figure} b"))
page.open("timer.html")
assert page.texts(f"{figure} b")[0].startswith("Timers")
page.open("code.html")
page.click(".stall summary")
assert "rebuild_index" in " ".join(page.texts(".stall code"))
threads = lambda: {text.split(" · ")[0] for text in page.texts(".flame .thread")}
own = threads()
page.click(".controls:has(~ .chart .flame) input")
assert "api" in own and threads() - own and not any(name.startswith(("lrec-", "kworker")) for name in own), own
PYTHON
}

@test "a table sorts all its rows, and a path of many hand-overs stays readable" {
	require_chromium
	"$TOOLS/generate" crowd 4 600 40000
	lrec-analyze wakeup --format html -o page.html crowd
	lrec-analyze wakeup --format json -o page.json crowd
	PYTHONPATH=$ROOT/tests/support python3 -B >relay <<'PYTHON'
from scenario import *
trace, waiter, pair = Trace(), Thread("waiter", 10), [Thread("ping", 11), Thread("pong", 12)]
trace.run(0, waiter)
trace.run(0, pair[0], 1)
trace.sleep(1, waiter)
for turn in range(200):
    trace.wake(2 + turn, pair[1 - turn % 2], pair[turn % 2])
    trace.sleep(2.1 + turn, pair[turn % 2], then=pair[1 - turn % 2])
trace.wake(203, waiter, pair[0])
trace.run(204, waiter)
print(trace.output("explain", "--tid", "10", "--at", "+100ms", "--format", "html"))
PYTHON
	mv relay relay.html
	in_browser <<'PYTHON'
import json
page.open("page.html")
tids = lambda: [int(text) for text in page.texts("[data-table=threads] td:first-child")]
page.click("[data-name=tid] button")
assert tids() == sorted(row["tid"] for row in json.load(open("page.json"))["tables"]["threads"])[:20]
page.click(".more")
assert len(tids()) == 100

page.open("relay.html")
count = lambda selector: page.evaluate(f"document.querySelectorAll('{selector}').length")
assert count(".segment") > 50 and count(".hop") < 10
page.click(".zoom button")
page.press(*"+++")
assert count(".hop") > 10
# Each of the pair has too many turns to draw. Their sums leave no blank, and are still half its time.
page.press("0")
share = page.evaluate("""{
    const lane = [...document.querySelectorAll(".lane")].find(label => label.textContent.startsWith("ping")).parentNode;
    const area = selector => [...lane.querySelectorAll(selector)].reduce((total, rect) =>
        total + rect.width.baseVal.value * rect.height.baseVal.value, 0);
    area(".running rect") / 20 / document.querySelector(".bounds rect").width.baseVal.value }""")
assert count(".slice") > 50 and 0.4 < share < 0.65, share
assert "added up" in page.hover(".slice:nth-child(20 of .slice)")[0]
PYTHON
}

@test "a page says all that the terminal says, and each card what it says of that stall" {
	require_chromium
	in_browser <<'PYTHON'
import os, re
from made_pages import *
traces = [os.environ["TRACE"], save(locked_server(), "server"), save(deploy(2000), "command")]
traces += [f"{os.environ['DATA']}/{name}" for name in ("demo", "requests", "timer", "code")]
cards = 0
for trace in traces:
    for report in ("summary", "explain"):
        analyze(report, "--format", "html", "-o", "page.html", trace)
        page.open("page.html")
        # From the top, Tab and Enter open every card. The tables come last.
        page.press("Tab")
        while not page.focus_is_on("body, [data-table] *, summary:has(+ [data-table])"):
            page.press(*["Enter"] * page.focus_is_on("details:not([open]) > summary"), "Tab")
        shown = lambda selector: page.evaluate(f"[...document.querySelectorAll('{selector}')].map(e => e.innerText)")
        by_rank = {words(text)[0]: text for text in shown(".stall")}
        text = re.sub(r"^\.\.\. and .*\n", "", analyze(report, trace), flags=re.M)
        # Also the cards of the stalls that the terminal has no room for.
        for rank, (headline, *_) in blocks(analyze("explain", "--limit", "0", trace)).items():
            assert not missing_words(headline, by_rank[rank]), (trace, headline, by_rank[rank])
        for rank, block in blocks(analyze(report, "--limit", "0", trace)).items():
            assert not missing_words("\n".join(block), by_rank[rank]), (trace, block, by_rank[rank])
            cards += 1
        # A table has other columns on a page, and more rows.
        titles = shown("[data-table] h2")
        prose = "\n".join(part for part in text.split("\n\n") if words(part.split("\n")[0]) not in map(words, titles))
        assert not missing_words(prose, shown("body")[0]), (trace, missing_words(prose, shown("body")[0]))
assert cards > 10
PYTHON
}

@test "a server's page agrees with its verdict, and sets other programs apart" {
	require_chromium
	in_browser <<'PYTHON'
from made_pages import *
analyze("--format", "html", "-o", "page.html", save(locked_server(), "server"))
page.open("page.html")
own, = page.texts(".cards .stall[open] summary")
assert "600 ms" in own and "10.0.0.7:5000" in own, own
assert not page.texts(".apart .stall[open]") and "backup" in page.evaluate("document.querySelector('.apart').textContent")
assert page.texts(".mark text") == ["1"]
assert page.texts(".sums p")[0].startswith("A slow request took 500 ms") and shares(page)[0] == 100

cause, = page.texts(".cards .cause")
assert page.texts(".flame .stalled:not(.code)") == [f"{cause} · 1.00 s"] and "wait_for_row" in page.texts(".flame .code")

page.click(".cards summary")
assert not page.texts(".stall[open]")
page.evaluate("document.querySelector('.chart:has(.mark)').focus()")
page.press("ArrowUp")
for key in ["ArrowUp"] * 15 + ["ArrowLeft"] * 3:
    if not page.texts(".mark.worst.current"):
        page.press(key)
page.press("Enter")
assert page.focus_is_on(".cards .stall[open] summary")
PYTHON
}

@test "the flame graph has a wait that never ends, and those that are too many to check" {
	require_chromium
	in_browser <<'PYTHON'
from made_pages import *
from recorded import Recording
analyze("--format", "html", "-o", "page.html", save(locked_server(lengths=[200] * 12), "often"))
page.open("page.html")
assert page.texts(".flame > :is(.stalled, .like):not(.code)") == [
    f"{page.texts('.cards .cause')[0]} · 1.60 s", "asleep at a stall's stack · 800 ms"]

trace = Recording(SERVER)
trace.run(0, SERVER)
trace.block(100, SERVER, DISK)
trace.end(3100)
analyze("--format", "html", "-o", "page.html", save(trace, "hung"))
page.open("page.html")
assert page.texts(".bounds text") == ["≥ 3.00 s"] and page.texts(".flame .blocked")[0].endswith(" · 3.00 s")
PYTHON
}

@test "charts tell the time by the verdict's clock, in the zone where the page was made" {
	require_chromium
	TZ=XST-5:30 lrec-analyze --format html -o page.html "$DATA/release-1.1.0/light"
	in_browser <<'PYTHON'
import re
page.open("page.html")
assert page.texts(".facts dd")[-1] == "2027-01-01 14:56 XST"
told = float(re.search(r" at 14:56:([\d.]+),", page.texts(".stall summary")[0])[1])
(x0, t0), (x1, t1), *_ = [(x, float(text[6:])) for x, text in page.evaluate(
    "[...document.querySelectorAll('.heatmap .axis text')].map(e => [+e.getAttribute('x'), e.textContent])")
    if text.startswith("14:56:")]
x = page.evaluate("[...document.querySelectorAll('.mark text')].find(e => e.textContent == 1).getAttribute('x')")
assert abs(t0 + (float(x) - x0) / (x1 - x0) * (t1 - t0) - told) < 0.001
assert " from 14:56:49." in page.hover(".segment")[1] + page.hover(".interval.sleeping")[1]
assert sorted(page.texts(".mark text")) == ["1", "2", "3"] and len(page.texts(".heatmap")) == 1
PYTHON
}

@test "a command's page has its processes, its path and the path's code" {
	require_chromium
	in_browser <<'PYTHON'
from made_pages import *
for report, helpers, lanes in (("summary", 0, []), ("breakdown", 50, ["true × 50"]),
                               ("summary", 3500, ["true × 2,996", "504 others"])):
    analyze(report, "--format", "html", "-o", "page.html", save(deploy(2000, helpers), f"with-{helpers}"))
    page.open("page.html")
    assert page.texts(".processes .lane") == ["deploy.sh", "wait.sh", "sleep 2", "gzip", *lanes], page.texts(".processes .lane")
    boxes = lambda selector: page.evaluate(f"[...document.querySelectorAll('.processes {selector}')]"
                                           ".map(e => [e.x, e.y, e.width].map(length => length.baseVal.value))")
    (left, _, whole), _, (_, sleep, _), (_, gzip, _) = boxes(".process")[:4]
    path = [(round((x - left) / whole * 2350), y, round(width / whole * 2350)) for x, y, width in boxes(".on-path") if width > 1]
    assert path == [(0, sleep, 2000), (2000, gzip, 350)], path
assert shares(page) == [85, 15]
assert "2.00 s on the critical path, 85.1%" in page.hover(".processes > g:nth-of-type(4) .process")
page.click(".flame .running:not(.code)")
flame = page.texts(".flame:has(.running) > div")
assert flame == ["the critical path · 2.35 s", "gzip · 350 ms", "computing · 350 ms", "main", "deflate", "checksum"], flame
assert page.hover(".flame .running.code:last-child")[1] == "85.5 ms"  # 21 of 86 samples

page.open("page.html", width=390)
assert page.evaluate("document.documentElement.scrollWidth") <= 390

analyze("diff", "--format", "html", "-o", "diff.html", "with-0", save(deploy(1), "fixed"))
page.open("diff.html")
assert page.texts(".lines p")[0].startswith("2.35 s to 0.35 s")
change, = page.texts(".change")
assert "sleep" in change and "2.00 s" in change and "/s" not in change, change
PYTHON
}

@test "requests, timers and frames are shown over time, and a histogram says what its ranges are" {
	require_chromium
	in_browser <<'PYTHON'
import os
from made_pages import *
from scenario import Thread, Trace
titles = lambda: page.texts("h2")
server = save(locked_server(), "server")
for arguments in (["requests", server], ["timer", f"{os.environ['DATA']}/timer"], ["requests", "--hist", server]):
    analyze(*arguments, "--format", "html", "-o", "page.html")
    page.open("page.html")
    assert titles()[:2] == ["Latency over time", "How long they took"] and "The slowest" in titles(), titles()
    assert page.texts(".heat") and len(page.texts(".histograms")) == 1 and not page.texts("figure > .note")
assert page.texts("[data-table=slowest] td:nth-child(2)")[:3] == ["600 ms", "400 ms", "100 us"]
assert "twice as wide" in page.texts("section:has(.histograms) .note")[0]
# Here both ends of 630 requests were traced.
analyze("requests", "--format", "html", "-o", "page.html", f"{os.environ['DATA']}/release-1.1.0/light")
page.open("page.html")
assert page.texts(".histogram .note") == ["630 in all"] * 2
assert "in batches" in page.texts("figure:has(.heatmap) > .note")[0]

analyze("requests", "--hist", "--step", "25ms", "--format", "html", "-o", "page.html", server)
page.open("page.html")
assert page.texts("section:has(.histograms) .note")[0] == "Each range is 25 ms wide."
assert page.texts(".histogram > div") == ["0 ms – 25 ms101", "25 ms – 400 ms15 empty ranges", "400 ms – 425 ms1",
    *(f"{ms} ms – {ms + 25} ms" for ms in range(425, 600, 25)), "600 ms – 625 ms1"], page.texts(".histogram > div")

trace, app = Trace(), Thread("app", 10)
trace.run(0, app)
for number in range(20):
    trace.span(100 * number, 100 * number + (60 if number == 7 else 5), app, "Choreographer#doFrame")
trace.end(2100)
open("frames.html", "w").write(trace.output("--format", "html"))
page.open("frames.html")
assert page.texts("figure:has(.mark) b")[0].startswith("Frames") and len(page.texts("figure:has(.mark) .heat")) == 20
PYTHON
}

# The sum of the last column of a table that is only drawn.
drawn_total() {
	lrec-analyze --format html --table "$1" "${@:2}" |
		sed -n 's/^<tr>.*data-v="\([0-9]*\)".*/\1/p' | jq -s add
}

@test "the heat map and the flame graph count every wait once" {
	planned_trace --ms 3000 1000:900:one 2000:40:two >trace
	[ "$(drawn_total heatmap trace)" = 4500 ]
	[ "$(drawn_total heatmap --comm two --begin +1s trace)" = 1000 ]
	# 900 us of each millisecond runnable, and no time asleep.
	[ "$(drawn_total off_cpu --comm one trace)" = 2700000000 ]
}

@test "a page stays under 5 MB, and says what it left out" {
	planned_trace --ms 4000 200:50:one 200:60:two >trace
	for options in 'events' 'wakeup --log' 'summary --interval 1ms'; do
		# shellcheck disable=SC2086
		run -0 lrec-analyze $options --limit 0 --format html -o page.html trace
		[[ $output == *"under 5 MB"* ]]
		(($(stat -c %s page.html) < 5000000))
		grep -q 'did not fit in this page' page.html
		[[ $(tail -1 page.html) == *'</html>' ]]
	done
}
