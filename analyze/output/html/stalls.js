// The verdicts: a list to take in at a glance, then a card for each stall.

const STALLS = { listed: 8, open: 3, drawn: 50 };

const culpritOf = stall => stall.culprit_tid === stall.tid ? "itself" :
	(stall.culprit_comm ?? stall.culprit_tid) !== null && threadName(stall.culprit_comm, stall.culprit_tid);
const rankBadge = stall => html("span", { class: "rank" }, stall.rank);

function howOften(stall) {
	if (stall.out_of > stall.occurrences)
		return `${formatCount(stall.occurrences)} of ${formatCount(stall.out_of)} ${stall.titles.noun ?? "times"}`;
	return stall.occurrences === 1 ? "once" : plural(stall.occurrences, "time");
}

const describeStall = stall => [`#${stall.rank} ${stall.titles.headline}`, stall.verdict];

// NOTE says why this card was opened, if another stall of its group was chosen.
function revealStall(stall, note = "") {
	stall.card.open = true;
	stall.card.closest(".lesser")?.setAttribute("open", "");
	stall.card.querySelector(".chosen").textContent = note;
	stall.card.firstChild.focus();
	stall.card.scrollIntoView();
	hideTooltip();
}

function verdictList(stalls) {
	const longest = most(stalls, "duration_ns");
	const headings = ["", "Thread", "Worst stall", "", "How often", "Cause", "Culprit"];
	return withArrows(html("div", { class: "verdicts" },
		html("div", { class: "note" }, headings.map(text => html("span", {}, text))),
		stalls.map(stall => withTooltip(html("div", { class: "verdict", role: "button", click: () => revealStall(stall) },
			html("span", {}, rankBadge(stall)),
			html("b", {}, threadName(stall.comm, stall.tid)),
			html("b", { class: "amount" }, lengthOfStall(stall)),
			bar(stall.duration_ns / longest),
			html("span", { class: "often" }, howOften(stall)),
			html("span", { class: "why" }, html("span", { class: "cause" }, stall.titles.cause_title)),
			html("b", { class: "culprit" }, culpritOf(stall) || "-")), () => describeStall(stall)))), "Worst stalls");
}

function stallTree(rows) {
	return html("div", { class: "tree" }, rows.map(row =>
		html("div", { style: `margin-left:${1.4 * Math.min(row.depth, 12)}em` },
			html("b", {}, formatDuration(row.duration_ns)),
			html("span", {}, row.text))));
}

function stallCard(period, stall, open) {
	const { rowsOf, titles } = stall, tree = rowsOf("tree"), code = rowsOf("code");
	const fact = (name, value) => value && [html("dt", {}, name), html("dd", {}, value)];
	const texts = [stall.verdict, stall.evidence, stall.who, stall.next_step, ...[...code, ...tree].map(row => row.text)];
	const unsaid = stall.lines?.slice(1).filter(line => !texts.some(text => text && line.endsWith(text))) ?? [];
	const toggle = ({ target }) => target.open ? fitCharts() : target.querySelector(".chosen").replaceChildren();
	return html("details", { class: "stall", open: open && "", toggle },
		html("summary", {}, rankBadge(stall), " ", html("b", {}, titles.headline), " ",
			html("span", { class: "cause" }, titles.cause_title)),
		html("p", { class: "chosen", role: "status" }),
		html("p", { class: "said" }, `${stall.verdict}.`), unsaid.map(line => html("p", {}, line.trim())),
		html("dl", {}, code.map(row => fact(row.label, html("code", {}, row.text))), fact("next step", stall.next_step)),
		timeline(period, stall, rowsOf("segments"), rowsOf("timeline"), tree),
		html("dl", {}, fact("time spent", tree.length > 0 && stallTree(tree)),
			fact("in all", stall.occurrences > 1 && `${formatDuration(stall.total_ns)}, ${howOften(stall)}`),
			fact("evidence", stall.evidence), fact("who", stall.who),
			fact(`“${titles.cause_title}”`, titles.cause_meaning)));
}

function readStalls(period) {
	const byRank = new Map(["tree", "code", "segments", "timeline", "titles", "occurrences"].map(name =>
		[name, groupBy(period.rows(name), row => row.rank)]));
	const stalls = period.rows("stalls").slice(0, STALLS.drawn);
	const hasTargets = period.isAboutTargets || stalls.some(stall => stall.is_target);
	for (const stall of stalls) {
		stall.rowsOf = name => byRank.get(name).get(stall.rank) ?? [];
		stall.titles = stall.rowsOf("titles")[0] ?? { headline: threadName(stall.comm, stall.tid), cause_title: stall.cause };
		// One that the target caused is the news only if it beats the target's own.
		stall.isApart = hasTargets && !stall.is_target &&
			(!stall.titles.involves_target || stalls.some(own => own.is_target && own.rank < stall.rank));
	}
	return stalls;
}

// The first SHOWN have a line each, and the first OPEN of those are open.
function stallCards(period, stalls, shown, open) {
	const cards = stalls.map((stall, i) => [
		stall.heading && !stall.isApart && html("h3", {}, stall.heading),
		stall.card = stallCard(period, stall, i < open),
	]);
	return [cards.slice(0, shown), cards.length > shown && html("details", { class: "lesser", toggle: fitCharts },
		html("summary", {}, plural(cards.length - shown, shown ? "lesser stall" : "stall")), cards.slice(shown))];
}

const countTold = stalls => stalls.findLastIndex(stall => stall.lines) + 1;

// What the terminal leaves out, as beside a command's breakdown, starts closed.
function stallSections(period, stalls) {
	const shown = Math.max(countTold(stalls), STALLS.listed), open = Math.min(countTold(stalls), STALLS.open);
	return !stalls.length ? [] : [
		(stalls.length > 1 || !open) && section("Worst stalls", "A stall is work that took far longer than usual, or a wait that " +
			"nobody chose. Like stalls are grouped.", verdictList(stalls.slice(0, STALLS.listed))),
		html("section", { class: "cards" }, stallCards(period, stalls, shown, open)),
	];
}

function apartSection(period, stalls) {
	return stalls.length > 0 && section("Elsewhere on the machine", "These stalls are not those of the program that was traced.",
		html("div", { class: "apart" }, stallCards(period, stalls, countTold(stalls), 0)));
}
