// A comparison's biggest changes, each as a pair of bars on one scale.

const CHANGES = { drawn: 8, slight: 0.1 };

const isReal = row => ["better", "worse"].includes(row.outcome);

function describeChange({ comm, kind, what }) {
	if (kind === "stalls")
		return `stalled: ${what.replaceAll("_", " ")}`;
	if (kind === "path")
		return what.replaceAll("_", " ");
	return kind === "time" ? `time ${STATES[what]}` : `${what} ${comm === undefined ? "latency" : "wakeup latency"}`;
}

function changeRow(row, longest) {
	const length = ns => ns === null ? "absent" : formatDuration(ns) + (ns && ["stalls", "time"].includes(row.kind) ? "/s" : "");
	const side = (name, ns) => html("div", {}, html("span", { class: "note" }, name),
		bar(ns / longest, name), html("span", {}, length(ns)));
	const amount = row.change === null ? (row.after_ns ? "new" : "gone") : `${row.change > 0 ? "+" : ""}${Math.round(100 * row.change)}%`;
	// A fix often costs others a little, which must not look like the news.
	const isSlight = Math.abs(row.delta_ns) < CHANGES.slight * longest;
	return html("div", { class: `change ${isSlight ? "slight" : row.outcome ?? ""}` },
		html("div", {}, html("b", {}, row.comm ?? row.name ?? "(unnamed)"), html("div", {}, describeChange(row))),
		html("div", { class: "sides" }, side("before", row.before_ns), side("after", row.after_ns)),
		html("div", {}, html("b", {}, row.outcome ?? amount),
			html("div", { class: "note" }, [isReal(row) && amount, row.note].filter(Boolean).join(", "))));
}

// With a target, what happened to other programs is left to the tables.
function changesSection(period) {
	const all = period.rows("changes"), hasTarget = [...all, ...period.rows("states")].some(row => row.is_target);
	const real = all.filter(row => row.outcome !== "noise" && (row.is_target || !hasTarget));
	const rows = [...real.filter(isReal), ...real.filter(row => !isReal(row) && row.delta_ns !== null)].slice(0, CHANGES.drawn);
	const longest = Math.max(most(rows, "before_ns"), most(rows, "after_ns"));
	return rows.length > 0 && section("What changed beyond noise", rows[0].kind === "path"
		? "Time on the critical path, by program and cause."
		: "Matched by name. Totals are per second of trace. Noise is what two runs of one program may differ by.",
	rows.map(row => changeRow(row, longest)));
}
