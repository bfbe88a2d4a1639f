// The verdicts: a list to take in at a glance, then a card for each stall.

const STALLS = { listed: 8, open: 3, drawn: 50 };

const culpritOf = stall => (stall.culprit_comm ?? stall.culprit_tid) !== null &&
	threadName(stall.culprit_comm, stall.culprit_tid);
const rankBadge = stall => html("span", { class: "rank" }, stall.rank);

function howOften(stall) {
	if (stall.out_of > stall.occurrences)
		return `${formatCount(stall.occurrences)} of ${plural(stall.out_of, "time")}`;
	return stall.occurrences === 1 ? "once" : plural(stall.occurrences, "time");
}

function describeStall(period, stall) {
	return [
		`#${stall.rank} ${threadName(stall.comm, stall.tid)} stalled for ${formatDuration(stall.duration_ns)}`,
		`at ${formatTime(period, stall.start_ns)}, ${howOften(stall)}`,
		stall.verdict,
	];
}

function revealStall(stall) {
	if (!stall.card)
		return;
	stall.card.open = true;
	stall.card.closest(".lesser")?.setAttribute("open", "");
	stall.card.firstChild.focus();
	stall.card.scrollIntoView();
	hideTooltip();
}

function verdictList(period, stalls) {
	const longest = most(stalls, "duration_ns");
	const headings = ["", "Thread", "Worst stall", "", "How often", "Cause", "Culprit"];
	return withArrows(html("div", { class: "verdicts" },
		html("div", { class: "note" }, headings.map(text => html("span", {}, text))),
		stalls.map(stall => withTooltip(html("div", { class: "verdict", role: "button", click: () => revealStall(stall) },
			html("span", {}, rankBadge(stall)),
			html("b", {}, threadName(stall.comm, stall.tid)),
			html("b", { class: "amount" }, formatDuration(stall.duration_ns)),
			bar(stall.duration_ns / longest),
			html("span", { class: "often" }, howOften(stall)),
			html("span", { class: "why" }, html("span", { class: "cause" }, stall.titles.cause_title)),
			html("b", { class: "culprit" }, culpritOf(stall) || "-")), () => describeStall(period, stall)))), "Worst stalls");
}

function stallTree(rows) {
	return html("div", { class: "tree" }, rows.map(row =>
		html("div", { style: `margin-left:${1.4 * Math.min(row.depth, 12)}em` },
			html("b", {}, formatDuration(row.duration_ns)),
			html("span", {}, row.text))));
}

function stallCard(period, stall, rowsOf, open) {
	const cause = stall.titles.cause_title, meaning = stall.titles.cause_meaning ?? "", tree = rowsOf("tree");
	const fact = (name, value) => value && [html("dt", {}, name), html("dd", {}, value)];
	const total = stall.occurrences > 1 && stall.total_ns ? `, ${formatDuration(stall.total_ns)} in all` : "";
	return html("details", { class: "stall", open: open && "", toggle: fitCharts },
		html("summary", {}, rankBadge(stall),
			html("b", {}, `${threadName(stall.comm, stall.tid)} stalled for ${formatDuration(stall.duration_ns)}`),
			html("span", { class: "cause" }, cause),
			html("span", { class: "note" }, `${howOften(stall)}${total}; ` +
				`${stall.occurrences > 1 ? "the worst " : ""}at ${formatTime(period, stall.start_ns)}`)),
		html("p", {}, `${stall.verdict}.`),
		timeline(period, stall, rowsOf("segments"), rowsOf("timeline"), tree),
		html("dl", {}, fact("In short", meaning), rowsOf("code").map(row =>
			fact(row.label[0].toUpperCase() + row.label.slice(1), html("code", {}, row.text))),
			fact("Time spent", tree.length > 0 && stallTree(tree)),
			fact("Evidence", stall.evidence), fact("Next step", stall.next_step)));
}

function stallSections(period) {
	const stalls = period.rows("stalls").slice(0, STALLS.drawn);
	if (!stalls.length)
		return [];
	const byRank = new Map(["tree", "code", "segments", "timeline", "titles"].map(name =>
		[name, groupBy(period.rows(name), row => row.rank)]));
	stalls.forEach((stall, i) => {
		stall.titles = byRank.get("titles").get(stall.rank)?.[0] ?? { cause_title: stall.cause };
		stall.card = stallCard(period, stall, name => byRank.get(name).get(stall.rank) ?? [], i < STALLS.open);
	});
	const cards = stalls.map(stall => stall.card), lesser = cards.slice(STALLS.listed);
	return [
		section("Worst stalls", "A stall is time that a thread did not choose to wait. Like stalls are grouped, " +
			"and those of the traced program and of real-time threads rank higher.",
			verdictList(period, stalls.slice(0, STALLS.listed))),
		html("section", { class: "cards" }, cards.slice(0, STALLS.listed),
			lesser.length > 0 && html("details", { class: "lesser", toggle: fitCharts },
				html("summary", {}, plural(lesser.length, "lesser stall")), lesser)),
	];
}
