// The terminal's text, which the page keeps word for word, and the breakdown of requests.
/* global bar, formatCount, formatDuration, groupBy, html, percent, section, withArrows,
	withTooltip */
/* eslint no-unused-vars: ["error", { "varsIgnorePattern": "^readText$|Section$" }] */

const BREAKDOWN = { rows: 8, least: 0.01 };
// A row names the program that had the time, so these causes would read the wrong way round.
const DOING = {
	busy: "computing", preempted: "keeping the CPU from them", wakeup: "waking an idle CPU",
};

// A stall's lines are one that starts with its rank and the indented ones below. The rest is prose.
function paragraphsOf(lines) {
	const paragraphs = [];
	let open = null;
	for (const line of lines) {
		const rank = Number(/^#(\d+) /.exec(line)?.[1]);
		if (line && (!open || rank || open.rank && !line.startsWith(" ")))
			paragraphs.push(open = { rank, lines: [], isAttached: Boolean(open) });
		if (line)
			open.lines.push(line);
		else
			open = null;
	}
	return paragraphs;
}

// Gives each of STALLS its `lines`, and what stood just `above` and `below` them. Returns the rest.
function readText(article, stalls) {
	const lines = [...article.querySelectorAll(".lines p")].map(line => line.textContent);
	const paragraphs = paragraphsOf(lines), prose = [];
	const stallOf = paragraph => stalls.find(stall => stall.rank === paragraph?.rank);
	paragraphs.forEach((paragraph, i) => {
		const [former, own, next] = [i - 1, i, i + 1].map(at => stallOf(paragraphs[at]));
		if (own)
			own.lines = paragraph.lines;
		else if (former && paragraph.isAttached)
			former.below = paragraph.lines;
		else if (next && i > 0 && paragraph.lines.length === 1)
			[next.above] = paragraph.lines;
		else
			prose.push(...prose.length ? [""] : [], ...paragraph.lines);
	});
	return prose;
}

// Indented lines have columns.
function verdictSection(prose) {
	return prose.length > 0 && html("div", { class: "lines told" },
		prose.map(line => html("p", { class: line.startsWith(" ") && "columns" }, line)));
}

function breakdownRow(row) {
	const source = row.file ? ` (${row.file.split("/").at(-1)}:${row.line})` : "";
	const what = `${row.comm ?? "others"}: ${DOING[row.cause] ?? row.cause.replaceAll("_", " ")}`;
	const text = html("span", {}, what, row.resource && `, ${row.resource}`,
		row.function && [", in ", html("code", {}, row.function + source)]);
	return withTooltip(html("div", {}, html("b", {}, percent(row.share)), bar(row.share), text),
		() => [what, `${formatDuration(row.duration_ns)} in all`,
			`Steps: ${formatCount(row.count)}`]);
}

function breakdownFigure([work, rows]) {
	return html("figure", { class: "shares" },
		html("figcaption", {}, html("b", {}, `The ${work} ones`)),
		rows.filter(row => row.share >= BREAKDOWN.least).slice(0, BREAKDOWN.rows)
			.map(breakdownRow));
}

// A command's rows are in its text and its flame graph.
function breakdownSection(period) {
	const rows = period.rows("breakdown").filter(row => row.work !== "command");
	const figures = [...groupBy(rows, row => row.work)].map(breakdownFigure);
	return rows.length > 0 && section("Where the requests' time went",
		"Summed along the critical path of each, by program and cause.",
		withArrows(html("div", {}, figures), "Breakdown"));
}
