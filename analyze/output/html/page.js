// Puts the charts of each period among its tables.

// The tables that the terminal leaves out start folded. These need a better title for that.
const FOLDED = {
	stalls: "All stalls",
	breakdown: "Every row of the breakdown",
	segments: "Every part of each critical path",
	stacks: "Every frame of each stack",
	histogram: "The histograms' numbers",
	traces: "The two traces",
};

function readPeriod(article) {
	const tables = new Map([...article.querySelectorAll("[data-table]")].map(container =>
		[container.dataset.table, readTable(container)]));
	const { origin, clock, start, end, unit, targets } = article.dataset;
	return {
		tables, unit, origin: BigInt(origin), start: Number(start), end: Number(end), isAboutTargets: targets !== undefined,
		clock: clock && tables.has("stalls") ? BigInt(clock) : null,
		// A table that --table asked for is wanted as it is.
		rows: name => (tables.size > 1 || name === "histogram") && tables.get(name)?.rows || [],
	};
}

function showPeriod(article) {
	const period = readPeriod(article);
	const [first] = period.tables.values();
	if (!first)
		return;
	const stalls = readStalls(period), own = stalls.filter(stall => !stall.isApart), last = [];
	const listed = own.slice(0, STALLS.listed), [before, after] = readText(article, stalls);
	article.querySelector(".lines")?.remove();
	first.container.before(...[
		proseSection(before, "told"), ...commandSections(period), ...stallSections(period, own), proseSection(after, "sums"),
		changesSection(period), article.querySelector(".remarks"), ...latencySections(period, listed),
		flameSection(period, listed), apartSection(period, stalls.filter(stall => stall.isApart)),
	].filter(Boolean));
	for (const [name, table] of period.tables) {
		if (table.container.hidden) {
			article.append(...table.container.querySelectorAll(".cut"));
			continue;
		}
		enhanceTable(table);
		const isExtra = "extra" in table.container.dataset || period.isAboutTargets && period.tables.has("stalls");
		if (name === "histogram" || period.tables.size > 1 && isExtra)
			last.push(folded(FOLDED[name] ?? table.container.querySelector("h2").textContent, table.container));
	}
	article.append(...last);
}

document.body.append(patterns(), tooltip);
document.querySelectorAll("article").forEach(showPeriod);
fitCharts();
