// Latency over time as a heat map, and histograms. Each row of a map is twice as wide as the last.

const HEAT = { row: 11, left: 64, right: 24, top: 22, lowest: 10, histograms: 12, emptySteps: 10 };
// Each map's title and what it counts. The minor ones are mostly waits by choice, and are drawn only for a stall.
const HEAT_MAPS = {
	request: { title: "Requests served, from arrival to answer", noun: "request", isWork: true },
	call: { title: "Requests made, until the answer", noun: "request", isWork: true, isMinor: true },
	frame: { title: "Frames, from the start to the end of drawing", noun: "frame", isWork: true },
	timer: { title: "Timers, from expiry to the thread running", noun: "timer" },
	runnable: { title: "Waits for a CPU", noun: "wait" },
	blocked: { title: "Blocked in the kernel, as on a disk", noun: "wait" },
	lock: { title: "Waits on a lock or condition", noun: "wait", isMinor: true },
};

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
				html("b", {}, row.count > 0 && formatCount(row.count)),
				row.emptySteps ? html("span", { class: "break" }, plural(row.emptySteps, "empty range")) : bar(row.count / largest)),
			() => [range, `${formatCount(row.count)}, or ${percent(row.count / total)}`,
				`${formatCount(total - within)} took longer`]);
		}));
}

const histograms = figures => withArrows(html("div", { class: "histograms" }, figures), "Histograms");

// Long runs of empty steps are not in the table. A few get their rows back, and more get one.
function withEmptySteps(rows, step) {
	return rows.flatMap((row, i) => {
		const from = rows[i - 1]?.below_ns ?? row.from_ns, missing = Math.round((row.from_ns - from) / step);
		const empty = missing > HEAT.emptySteps ? [{ from_ns: from, below_ns: row.from_ns, count: 0, emptySteps: missing }]
			: Array.from({ length: missing }, (_, n) => ({ from_ns: from + n * step, below_ns: from + (n + 1) * step, count: 0 }));
		return [...empty, row];
	});
}

function histogramSection(period) {
	const all = period.rows("histogram");
	const groups = [...groupBy(all, row => row.group)].sort(([, a], [, b]) => sum(b, "count") - sum(a, "count"));
	const doubles = row => Number.isInteger(octaveOf(row.from_ns)) && row.below_ns === Math.max(2 * row.from_ns, 1);
	const step = all.every(doubles) ? 0 : all[0].below_ns - all[0].from_ns, [scale, unit] = unitOf(step);
	const format = period.unit ? formatCount : step ? ns => `${formatCount(ns / scale)} ${unit}` : formatDuration;
	const rest = groups.length > HEAT.histograms ? ` These are the ${HEAT.histograms} largest groups of ${groups.length}.` : "";
	return groups.length > 0 && section("How long they took",
		`Each range${period.unit && `, in ${period.unit},`} is ${step ? `${format(step)} wide` : "twice as wide as the one before"}.${rest}`,
		histograms(groups.slice(0, HEAT.histograms).map(([name, rows]) =>
			histogram(groups.length > 1 ? name : "All selected", step ? withEmptySteps(rows, step) : rows, format))));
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
	}), () => [`${plural(cell.count, view.noun)} of ${formatDuration(from_ns)} – ${formatDuration(below_ns)}`,
		`${cell.has_batches ? "began, or were counted," : "began"} in the ${formatDuration(cell.width_ns)} from ${formatTime(view.period, cell.start_ns)}`]);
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

// A dot for each stall of a group, and its number on the worst. The higher ranks lie on top.
function drawStallMarks(view, stalls) {
	const place = one => ({ cx: view.x(one.start_ns), cy: view.y(Math.max(octaveOf(one.duration_ns), HEAT.lowest)) });
	const lesserMark = (stall, one) => {
		const which = `${formatDuration(one.duration_ns)} at ${formatTime(view.period, one.start_ns)}`;
		const click = () => revealStall(stall, `You chose a stall of ${which}. This is the worst of its group.`);
		return withTooltip(svg("g", { class: "mark like", click }, svg("circle", { ...place(one), r: 3.5 })),
			() => [`A stall of ${which}`, `It is like #${stall.rank}, the worst of its group, which a click opens`], one);
	};
	const lowestFirst = [...stalls].reverse();
	return [
		...lowestFirst.flatMap(stall => stall.rowsOf("occurrences").filter(one => one.start_ns !== stall.start_ns)
			.map(one => lesserMark(stall, one))),
		...lowestFirst.map(stall => withTooltip(svg("g", { class: "mark worst", click: () => revealStall(stall) },
			svg("circle", { ...place(stall), r: 8 }),
			svg("text", { x: place(stall).cx, y: place(stall).cy + 3.5, "text-anchor": "middle" }, stall.rank)),
		() => describeStall(stall), stall)),
	];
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

function heatMap(period, { title, noun, cells, stalls }) {
	const topOctave = Math.max(most(cells, "octave"), Math.ceil(octaveOf(most(stalls, "duration_ns"))), 17) + 1;
	const view = {
		period, noun, largest: most(cells, "count"), y: octave => HEAT.top + (topOctave - octave) * HEAT.row,
	};
	const gaps = period.rows("heatmap_gaps"), length = Math.max(period.end - period.start, 1);
	// Ticks fall on the clock's round times.
	const origin = Number((period.clock ?? period.origin) % 100000000000000n);
	const label = (time, step) => formatTime(period, time - origin, Math.max(9 - Math.floor(Math.log10(step)), 0));
	view.bottom = view.y(HEAT.lowest - 1);
	const chart = fitted(`${title}, over time`, width => {
		view.x = time => HEAT.left +
			Math.min(Math.max((time - period.start) / length, 0), 1) * (width - HEAT.left - HEAT.right);
		return svg("svg", { class: "heatmap", width, height: view.bottom + 24 },
			timeAxis(origin + period.start, origin + period.start + length, time => view.x(time - origin),
				HEAT.top, view.bottom, label),
			latencyAxis(view, topOctave, width - HEAT.right),
			gaps.map(gap => drawGap(view, gap)), cells.map(cell => drawHeatCell(view, cell)), drawStallMarks(view, stalls));
	});
	const key = [cells.length > 0 && ["few", plural(1, noun)], view.largest > 1 && ["many", plural(view.largest, noun)],
		stalls.length > 0 && ["marked", "a stall, by its number"],
		stalls.some(stall => stall.rowsOf("occurrences").length > 1) && ["dot", "a lesser one of its group"],
		gaps.length > 0 && ["lost", "gap: events were lost"]];
	return html("figure", {}, html("figcaption", { class: "titled" }, html("b", {}, title),
		legend(...key.filter(Boolean))), chart, cells[0]?.has_batches === 1 && html("p", { class: "note" },
		"This light recording counted fast requests in batches. Each is drawn where it ends, so a blank before it need not be a lull."));
}

const HEAT_CAPTION = "Across is when each began. Higher is slower, and a stronger colour is more often.";

function heatHistograms(maps) {
	const figures = maps.filter(map => map.cells.length).map(map => heatHistogram(map.title, map.cells));
	return figures.length > 0 && section("How long they took", "Each range is twice as wide as the one before.", histograms(figures));
}

// The map of the worst stall comes first. Stalls that are of no map's kind are marked on that one too.
function heatMapsOf(period, listed) {
	const rows = groupBy(period.rows("heatmap"), row => row.state), stalls = groupBy(listed, stall => stall.titles.heatmap);
	const rankOf = map => map.stalls[0]?.rank ?? Number.MAX_SAFE_INTEGER;
	const isSummary = period.tables.has("stalls"), hasGaps = period.rows("heatmap_gaps").length > 0;
	const maps = Object.entries(HEAT_MAPS)
		.filter(([name, map]) => rows.size > 0 && stalls.has(name) || !(map.isMinor && isSummary) && rows.has(name) ||
			name === "runnable" && isSummary && hasGaps)
		.map(([name, map]) => ({
			...map, cells: heatCells(rows.get(name) ?? []), stalls: stalls.get(name) ?? [],
			title: map.title + (period.isAboutTargets && isSummary && !map.isWork ? ", in all programs" : ""),
		})).sort((a, b) => rankOf(a) - rankOf(b));
	maps[0]?.stalls.push(...listed.filter(stall => !stall.titles.heatmap));
	return maps;
}

// Beside a verdict, the waits that it is not about start folded.
function latencySections(period, listed) {
	const maps = heatMapsOf(period, listed), groups = groupBy(period.rows("histogram"), row => row.group);
	const isMain = map => map.stalls.length > 0 || map.isWork;
	const main = maps.filter(map => isMain(map) || !maps.some(isMain) && !period.rows("path").length);
	const rest = maps.filter(map => !main.includes(map));
	// A report's one histogram would add up what its maps keep apart, as requests served and made.
	const hasOwn = groups.size > 1 || !maps.length || period.tables.keys().next().value === "histogram";
	const overTime = some => some.length > 0 && section("Latency over time", HEAT_CAPTION, some.map(map => heatMap(period, map)));
	return [overTime(main), hasOwn ? histogramSection(period) : heatHistograms(main),
		rest.length > 0 && folded("Other waits, over time", overTime(rest), heatHistograms(rest))];
}
