// A comparison's biggest changes, each as a pair of bars on one scale.

const CHANGES_DRAWN = 8;

function changeRow(row, longest) {
	const side = (name, ns) => html("div", {}, html("span", { class: "note" }, name),
		bar(ns / longest, name), html("span", {}, formatDuration(ns)));
	const amount = row.change === null ? "new" : `${row.change > 0 ? "+" : ""}${Math.round(100 * row.change)}%`;
	return html("div", { class: "change" },
		html("div", {}, html("b", {}, row.comm ?? "(unnamed)"), html("div", {}, row.what)),
		html("div", { class: "sides" }, side("before", row.before_ns), side("after", row.after_ns)),
		html("div", {}, html("b", {}, `${row.delta_ns > 0 ? "▲" : "▼"} ${amount}`),
			html("div", { class: "note" }, row.note)));
}

function changesSection(period) {
	const rows = period.rows("changes").slice(0, CHANGES_DRAWN);
	const longest = Math.max(most(rows, "before_ns"), most(rows, "after_ns"));
	return rows.length > 0 && section("What changed most",
		"Threads are matched by name. Totals are for each second of trace, so lengths may differ.",
		html("div", { class: "scroll" }, rows.map(row => changeRow(row, longest))));
}
