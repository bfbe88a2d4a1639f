// A command: its processes on a timeline with the critical path marked, and the path's flame graph.
/* global NARROW, drawFlame, endOf, fitted, flameTree, formatCount, formatDuration, groupBy, html,
	legend, offsetAxis, percent, plural, section, sum, svg, withTooltip, zoomOnDrag, zoomable */
/* eslint no-unused-vars: ["error", { "varsIgnorePattern": "^commandSections$" }] */

const TREE = {
	lane: 22, bar: 14, top: 6, labels: 280, right: 24, indent: 12,
	lanes: 40, siblings: 6, notable: 0.05,
};
const CAUSE_LOOKS = {
	busy: "running", preempted: "runnable", lock: "lock", block_io: "blocked", memory: "blocked",
};
// Here a row is of the program that waited, and not of the one that was in its way.
const WAITING = { preempted: "waiting for a CPU", lock: "at a lock" };

// The `weight` of a process is the time of the path in it and in its descendants.
function weigh(process) {
	process.children.forEach(weigh);
	process.weight = sum(process.spans, "duration_ns") + sum(process.children, "weight");
}

// Gives each process its `children` and `spans`, and returns the roots. A pid may be used again.
function linkProcesses(processes, spans) {
	processes.sort((a, b) => a.start_ns - b.start_ns);
	processes.forEach(process => Object.assign(process, { children: [], spans: [] }));
	const byPid = groupBy(processes, process => process.pid), roots = [];
	const find = (pid, time) => byPid.get(pid)?.findLast(process => process.start_ns <= time);
	for (const process of processes)
		(find(process.parent_pid, process.start_ns)?.children ?? roots).push(process);
	for (const span of spans)
		find(span.pid, endOf(span))?.spans.push(span);
	roots.forEach(weigh);
	return roots;
}

// Among many siblings, those with little of the path share a lane with their namesakes.
function lanesBelow(siblings, depth, length) {
	const isFew = siblings.length <= TREE.siblings;
	const keyOf = one => isFew || one.weight >= TREE.notable * length ? one : one.comm;
	return [...groupBy(siblings, keyOf).values()].flatMap(processes => [
		{ processes, depth, weight: sum(processes, "weight") },
		...lanesBelow(processes.flatMap(process => process.children), depth + 1, length),
	]);
}

// Folders would leave no room for the arguments.
function laneLabel([first, ...others]) {
	if (others.length)
		return `${first.comm} × ${formatCount(others.length + 1)}`;
	return first.title?.includes(" ") ? first.title.replace(/\S*\/(?=\S)/g, "") : first.comm ?? "?";
}

function processLanes(rows, spans, length) {
	const all = lanesBelow(linkProcesses(rows.filter(row => row.pid !== null), spans), 0, length);
	const kept = new Set([...all].sort((a, b) => b.weight - a.weight || a.depth - b.depth)
		.slice(0, TREE.lanes));
	const lanes = all.filter(lane => kept.has(lane)).map(lane => ({
		...lane, label: laneLabel(lane.processes), spans: lane.processes.flatMap(one => one.spans),
	}));
	const processes = all.filter(lane => !kept.has(lane)).flatMap(lane => lane.processes);
	const others = processes.length + sum(rows.filter(row => row.pid === null), "count");
	const placed = new Set(lanes.flatMap(lane => lane.spans));
	return !others ? lanes : [...lanes, {
		processes, depth: 0, label: plural(others, "other"),
		spans: spans.filter(span => !placed.has(span)),
	}];
}

function describeProcess(view, process) {
	const onPath = sum(process.spans, "duration_ns"), since = process.start_ns - view.start;
	return [
		`${process.comm} (${process.pid})`, process.title !== process.comm && process.title,
		`${formatDuration(process.duration_ns)}, from ${formatDuration(since)} into the run`,
		`${formatDuration(process.running_ns)} on a CPU`,
		onPath > 0 &&
			`${formatDuration(onPath)} on the critical path, ${percent(onPath / view.length)}`,
	];
}

function drawProcessLane(view, lane, labelWidth) {
	const isInView = row => endOf(row) >= view.from && row.start_ns <= view.to;
	const box = (look, row, least) => {
		const x = view.x(Math.max(row.start_ns, view.from));
		const width = Math.max(view.x(Math.min(endOf(row), view.to)) - x, least);
		return svg("rect", { class: look, x, y: lane.y, width, height: TREE.bar });
	};
	const indent = Math.min(lane.depth * TREE.indent, labelWidth / 2);
	const room = Math.floor((labelWidth - indent) / 7) - 1;
	const isNotable = sum(lane.spans, "duration_ns") >= TREE.notable * view.length;
	return svg("g", {},
		svg("text", { class: isNotable ? "lane culprit" : "lane", x: indent, y: lane.y + 11 },
			lane.label.length > room ? `${lane.label.slice(0, room - 1)}…` : lane.label),
		lane.processes.filter(isInView).map(process =>
			withTooltip(box("process", process, 1), () => describeProcess(view, process), process)),
		lane.spans.filter(isInView).map(span => box("on-path", span, 0)));
}

function drawProcessTree(view, width, zoom) {
	const left = width < NARROW ? width * 0.4 : TREE.labels;
	const bottom = TREE.top + view.lanes.length * TREE.lane;
	view.place(left, width - TREE.right);
	view.lanes.forEach((lane, i) => { lane.y = TREE.top + i * TREE.lane + 4; });
	const picture = svg("svg", { class: "timeline processes", width, height: bottom + 24 },
		offsetAxis(view, view.start, view.length, TREE.top, bottom),
		view.lanes.map(lane => drawProcessLane(view, lane, left)));
	zoomOnDrag(picture, view, zoom);
	return picture;
}

function processSection(period, spans) {
	const start = spans[0].start_ns, length = Math.max(endOf(spans.at(-1)) - start, 1);
	const lanes = processLanes(period.rows("process_tree"), spans, length);
	const view = { start, length, whole: [start, start + length], lanes };
	const [chart, controls] = zoomable("Processes over time", view, drawProcessTree);
	const key = legend(["on-path", "on the critical path"], ["process", "alive, but not on it"]);
	const explanation = "Each is below the one that started it. The critical path is what the " +
		"command's end waited for: only a shorter step on it makes the command faster.";
	return section("Processes", explanation, chart, html("div", { class: "titled" }, key,
		html("span", { class: "note" }, "Drag to zoom. ", controls)));
}

function pathFlameSection(rows) {
	const root = flameTree("the critical path", rows.map(row => ({
		...row, kind: CAUSE_LOOKS[row.cause] ?? "idle", reason: WAITING[row.cause] ?? row.doing,
	})));
	let focus = root;
	const chart = fitted("Flame graph of the path", width => drawFlame(root, focus, width, box => {
		focus = box;
		chart.redraw();
	}));
	const explanation = "Wider is longer; from the top: the program, what it was doing, and its " +
		"stack. Of waits, only the longest has a stack. Click a box to zoom in, and the top one " +
		"to zoom out.";
	return section("The critical path, by code", explanation, chart);
}

function commandSections(period) {
	const spans = period.rows("path");
	return !spans.length ? []
		: [processSection(period, spans), pathFlameSection(period.rows("path_stacks"))];
}
