// Latency over time as a heat map, and histograms. Each row of either is twice as wide as the last.

const HEAT = { row: 11, left: 64, right: 24, top: 22, lowest: 10, histograms: 12 };
const WAITS = { runnable: "Waits for a CPU", blocked: "Blocked in the kernel" };

const octaveOf = ns => Math.log2(Math.max(ns, 1));

function histogram(title, rows, format) {
	const total = sum(rows, "count"), largest = most(rows, "count");
	let below = 0;
	return html("figure", { class: "histogram" },
		html("figcaption", {}, html("b", {}, title), html("span", { class: "note" }, ` ${formatCount(total)} in all`)),
		rows.map(row => {
			const within = below += row.count;
			const range = `${format(row.from_ns)} – ${format(row.below_ns)}`;
			return withTooltip(html("div", {}, html("span", {}, range),
				html("b", {}, row.count > 0 && formatCount(row.count)), bar(row.count / largest)),
			() => [range, `${formatCount(row.count)}, or ${percent(row.count / total)}`,
				`${formatCount(total - within)} took longer`]);
		}));
}

function histogramSection(period) {
	const groups = [...groupBy(period.rows("histogram"), row => row.group)]
		.sort(([, a], [, b]) => sum(b, "count") - sum(a, "count"));
	const format = period.unit ? formatCount : formatDuration;
	const rest = groups.length > HEAT.histograms ? ` These are the ${HEAT.histograms} largest groups of ${groups.length}.` : "";
	return groups.length > 0 && section("How long they took",
		`Each range${period.unit && `, in ${period.unit},`} is twice as wide as the one before.${rest}`,
		html("div", { class: "histograms" }, groups.slice(0, HEAT.histograms).map(([name, rows]) =>
			histogram(groups.length > 1 ? name : "All selected", rows, format))));
}

// Everything under a microsecond shares the lowest row.
function heatCells(rows) {
	const rowOf = row => Math.max(Math.round(octaveOf(row.below_ns)), HEAT.lowest);
	return [...groupBy(rows, row => `${row.start_ns} ${rowOf(row)}`).values()].map(same =>
		({ ...same[0], octave: rowOf(same[0]), count: sum(same, "count") }));
}

const rangeOfOctave = octave => ({ from_ns: octave > HEAT.lowest ? 2 ** (octave - 1) : 0, below_ns: 2 ** octave });

function heatHistogram(title, cells) {
	const byOctave = groupBy(cells, cell => cell.octave), rows = [];
	for (let octave = Math.min(...byOctave.keys()); octave <= most(cells, "octave"); octave++)
		rows.push({ ...rangeOfOctave(octave), count: sum(byOctave.get(octave) ?? [], "count") });
	return histogram(title, rows, formatDuration);
}

function drawHeatCell(view, cell) {
	const left = view.x(cell.start_ns), { from_ns, below_ns } = rangeOfOctave(cell.octave);
	return withTooltip(svg("rect", {
		class: "heat", x: left, y: view.y(cell.octave), height: HEAT.row - 1,
		width: Math.max(view.x(cell.start_ns + cell.width_ns) - left - 1, 1),
		"fill-opacity": 0.28 + 0.72 * Math.log(cell.count) / Math.log(Math.max(view.largest, 2)),
	}), () => [`${plural(cell.count, "wait")} of ${formatDuration(from_ns)} – ${formatDuration(below_ns)}`,
		`began in the ${formatDuration(cell.width_ns)} from ${formatTime(view.period, cell.start_ns)}`]);
}

function drawGap(view, gap) {
	const left = view.x(gap.start_ns), width = Math.max(view.x(gap.end_ns) - left, 4);
	return withTooltip(svg("g", { class: "gap" },
		svg("rect", { x: left, y: HEAT.top, width, height: view.bottom - HEAT.top }),
		svg("text", { x: left + width / 2, y: HEAT.top - 5, "text-anchor": "middle" }, width > 40 ? "gap" : "▾")),
	() => ["Gap: events are missing here",
		`${formatDuration(gap.end_ns - gap.start_ns)} from ${formatTime(view.period, gap.start_ns)}`,
		gap.lost_events === null ? "The number lost is unknown" : `${plural(gap.lost_events, "event")} lost`]);
}

// A mark steps aside from those that are already PLACED.
function drawStallMark(view, stall, placed) {
	const y = view.y(Math.max(octaveOf(stall.duration_ns), HEAT.lowest));
	const step = stall.start_ns - view.period.start < view.period.end - stall.start_ns ? 4 : -4;
	let x = view.x(stall.start_ns);
	while (placed.some(other => Math.hypot(other.x - x, other.y - y) < 15))
		x += step;
	placed.push({ x, y });
	return withTooltip(svg("g", { class: "mark", click: () => revealStall(stall) },
		svg("circle", { cx: x, cy: y, r: 8 }),
		svg("text", { x, y: y + 3.5, "text-anchor": "middle" }, stall.rank)), () => describeStall(view.period, stall));
}

function latencyAxis(view, topOctave, right) {
	const axis = svg("g", { class: "axis" });
	for (let ns = 1000; octaveOf(ns) <= topOctave; ns *= 10) {
		const y = view.y(octaveOf(ns)), [scale, unit] = unitOf(ns);
		axis.append(svg("line", { x1: HEAT.left - 4, x2: right, y1: y, y2: y }),
			svg("text", { x: HEAT.left - 8, y: y + 4, "text-anchor": "end" }, `${ns / scale} ${unit}`));
	}
	return axis;
}

function heatMap(period, title, cells, stalls) {
	const topOctave = Math.max(most(cells, "octave"), Math.ceil(octaveOf(most(stalls, "duration_ns"))), 17) + 1;
	const view = { period, largest: most(cells, "count"), y: octave => HEAT.top + (topOctave - octave) * HEAT.row };
	const gaps = period.rows("heatmap_gaps"), length = Math.max(period.end - period.start, 1);
	view.bottom = view.y(HEAT.lowest - 1);
	const chart = fitted(width => {
		const placed = [];
		view.x = time => HEAT.left +
			Math.min(Math.max((time - period.start) / length, 0), 1) * (width - HEAT.left - HEAT.right);
		return svg("svg", { class: "heatmap", width, height: view.bottom + 24, role: "img", "aria-label": `${title} over time` },
			timeAxis(period.start, period.start + length, view.x, HEAT.top, view.bottom),
			latencyAxis(view, topOctave, width - HEAT.right),
			gaps.map(gap => drawGap(view, gap)), cells.map(cell => drawHeatCell(view, cell)),
			stalls.map(stall => drawStallMark(view, stall, placed)));
	});
	const key = [["few", "1 wait"], view.largest > 1 && ["many", plural(view.largest, "wait")],
		stalls.length > 0 && ["marked", "a stall from the list above"],
		gaps.length > 0 && ["lost", "gap: events were lost"]];
	return html("figure", {}, html("figcaption", { class: "titled" }, html("b", {}, title),
		legend(...key.filter(Boolean))), chart);
}

function heatSections(period) {
	const maps = Object.entries(WAITS).map(([state, title]) =>
		({ title, cells: heatCells(period.rows("heatmap").filter(row => row.state === state)) }));
	const drawn = maps.filter((map, i) => map.cells.length || (!i && period.rows("heatmap_gaps").length));
	const stalls = period.rows("stalls").slice(0, STALLS.listed);
	if (!drawn.length)
		return [];
	return [
		section("Latency over time", "Across is time from the trace's start; higher is slower; stronger is more often.",
			drawn.map((map, i) => heatMap(period, map.title, map.cells, i ? [] : stalls))),
		section("How long the waits took", "Each range is twice as wide as the one before.",
			html("div", { class: "histograms" },
				drawn.filter(map => map.cells.length).map(map => heatHistogram(map.title, map.cells)))),
	];
}
