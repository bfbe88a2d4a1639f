// Puts the charts of each period among its tables.

// These repeat what the charts show, so they start folded.
const FOLDED = {
	stalls: "All stalls",
	segments: "Every part of each critical path",
	stacks: "Every frame of each stack",
	histogram: "The histograms' numbers",
};

function readPeriod(article) {
	const tables = new Map([...article.querySelectorAll("[data-table]")].map(container =>
		[container.dataset.table, readTable(container)]));
	const { origin, start, end, unit } = article.dataset;
	return {
		tables, unit, origin: BigInt(origin), start: Number(start), end: Number(end),
		// A table that --table asked for is wanted as it is.
		rows: name => (tables.size > 1 || name === "histogram") && tables.get(name)?.rows || [],
	};
}

function showPeriod(article) {
	const period = readPeriod(article);
	const [first] = period.tables.values();
	if (!first)
		return;
	const stalls = stallSections(period), folded = [];
	first.container.before(...[...stalls, ...heatSections(period), flameSection(period),
		changesSection(period)].filter(Boolean));
	// The verdicts say the same as the lines of text, but for the first: how the target did.
	if (stalls.length) {
		const lines = [...article.querySelectorAll(".lines p")];
		const opening = lines.slice(0, lines.findIndex(line => /^(#|$)/.test(line.textContent)));
		article.querySelector(".lines")?.remove();
		stalls[0].firstChild.after(...opening);
		stalls[1].after(...article.querySelectorAll(".remarks"));
	}
	for (const [name, table] of period.tables) {
		if (table.container.hidden) {
			article.append(...table.container.querySelectorAll(".cut"));
			continue;
		}
		enhanceTable(table);
		if (name in FOLDED && (period.tables.size > 1 || name === "histogram"))
			folded.push(html("details", { class: "folded" }, html("summary", {}, FOLDED[name]), table.container));
	}
	article.append(...[histogramSection(period), ...folded].filter(Boolean));
}

document.body.append(patterns(), tooltip);
document.querySelectorAll("article").forEach(showPeriod);
fitCharts();
