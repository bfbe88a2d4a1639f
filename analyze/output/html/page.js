// Puts the charts of each period among its tables.

// These repeat what the charts show, so they start folded.
const FOLDED = {
	stalls: "All stalls",
	breakdown: "Every row of the breakdown",
	segments: "Every part of each critical path",
	stacks: "Every frame of each stack",
	histogram: "The histograms' numbers",
};

function readPeriod(article) {
	const tables = new Map([...article.querySelectorAll("[data-table]")].map(container =>
		[container.dataset.table, readTable(container)]));
	const { origin, start, end, unit, targets } = article.dataset;
	return {
		tables, unit, origin: BigInt(origin), start: Number(start), end: Number(end), isAboutTargets: targets !== undefined,
		// A table that --table asked for is wanted as it is.
		rows: name => (tables.size > 1 || name === "histogram" || name === "breakdown") && tables.get(name)?.rows || [],
	};
}

function showPeriod(article) {
	const period = readPeriod(article);
	const [first] = period.tables.values();
	if (!first)
		return;
	const stalls = readStalls(period), own = stalls.filter(stall => !stall.isApart), folded = [];
	const listed = own.slice(0, STALLS.listed), verdict = verdictSection(readText(article, stalls));
	const findings = [verdict, ...commandSections(period), ...stallSections(period, own), breakdownSection(period)];
	article.querySelector(".lines")?.remove();
	first.container.before(...[
		...findings, changesSection(period), article.querySelector(".remarks"), ...heatSections(period, listed),
		histogramSection(period), flameSection(period, listed), apartSection(period, stalls.filter(stall => stall.isApart)),
	].filter(Boolean));
	for (const [name, table] of period.tables) {
		if (table.container.hidden) {
			article.append(...table.container.querySelectorAll(".cut"));
			continue;
		}
		enhanceTable(table);
		if (name in FOLDED && (period.tables.size > 1 || name === "histogram"))
			folded.push(html("details", { class: "folded" }, html("summary", {}, FOLDED[name]), table.container));
	}
	article.append(...folded);
}

document.body.append(patterns(), tooltip);
document.querySelectorAll("article").forEach(showPeriod);
fitCharts();
