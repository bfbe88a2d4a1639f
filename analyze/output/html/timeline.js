// One stall: a lane for each thread and CPU involved, with the critical path across them.

const LANE = { height: 38, bar: 20, top: 26, labels: 200, right: 24, most: 10, above: 16, betweenHops: 12 };
const endOf = row => row.start_ns + row.duration_ns;
const overlapOf = (a, b) => Math.min(endOf(a), endOf(b)) - Math.max(a.start_ns, b.start_ns);
const pathDuring = (segments, row) => segments.filter(segment =>
	segment.tid === row.tid && segment.start_ns < endOf(row) && endOf(segment) > row.start_ns);

const laneKey = row => row.lane === "cpu" ? `cpu ${row.cpu}` : row.tid;

// In a crowded lane, rows that have one start are the sums of a slice of it. They become its `parts`.
function withSlices(intervals) {
	return [...groupBy(intervals, row => `${laneKey(row)} ${row.start_ns}`).values()]
		.map(rows => rows.filter(row => row.duration_ns > 0)).filter(parts => parts.length)
		.map(parts => parts.length === 1 ? parts[0] : {
			...parts[0], duration_ns: sum(parts, "duration_ns"),
			parts: parts.sort((a, b) => a.state.localeCompare(b.state) || a.tid - b.tid),
		});
}

// The stalled thread comes first, then the others as the path leads back from it, then the CPUs.
function lanesOf(stall, segments, intervals) {
	const lanes = new Map(), paths = groupBy(segments, row => row.tid);
	const laneOf = (key, label) => lanes.get(key) ?? lanes.set(key, { label, rows: [] }).get(key);
	const threadLane = row => laneOf(row.tid, threadName(row.comm, row.tid));

	intervals = withSlices(intervals);
	// A lane's first and last intervals may go on beyond what was kept of it.
	for (const rows of groupBy(intervals, laneKey).values())
		rows[0].atEdge = rows.at(-1).atEdge = true;
	threadLane(stall).role = "stalled";
	[...segments].reverse().forEach(threadLane);
	intervals.filter(row => row.lane === "thread").forEach(row => threadLane(row).rows.push(row));
	// Nothing is known of a thread after it exits, so its lane just ends.
	for (const { rows } of lanes.values())
		if (rows.length > 1 && rows.at(-1).state === "unknown" && !rows.at(-1).parts && !pathDuring(segments, rows.at(-1)).length)
			rows.pop();
	// The path alone says what a thread did, if nothing else does.
	for (const [tid, rows] of paths)
		if (lanes.get(tid)?.rows.length === 0)
			lanes.get(tid).rows = rows;
	if (lanes.has(stall.culprit_tid))
		lanes.get(stall.culprit_tid).role ??= "culprit";
	// In a crowd, the threads with the least of the path share one lane.
	const timeOnPath = tid => sum(paths.get(tid) ?? [], "duration_ns");
	const crowd = [...lanes.keys()].filter(tid => !lanes.get(tid).role)
		.sort((a, b) => timeOnPath(b) - timeOnPath(a)).slice(LANE.most);
	crowd.forEach(tid => lanes.delete(tid));
	if (crowd.length)
		laneOf("crowd", plural(crowd.length, "other thread"));
	for (const row of intervals.filter(row => row.lane === "cpu").sort((a, b) => a.cpu - b.cpu))
		laneOf(`cpu ${row.cpu}`, `CPU ${row.cpu}`).rows.push(row);
	return lanes;
}

const isIdle = row => row.state === "idle";

function lookOf(row, stall) {
	if (isIdle(row))
		return "sleeping";
	if (row.lane === "cpu" && row.state === "running")
		return [stall.tid, stall.culprit_tid].includes(row.tid) ? "running" : "other";
	return row.state in STATES ? row.state : "unknown";
}

function labelOf(row) {
	if (row.lane === "cpu")
		return isIdle(row) ? "idle" : row.comm ?? (row.state === "running" ? "other threads" : row.state);
	return STATES[row.state] ?? row.state;
}

const lengthOf = row => (row.atEdge ? "≥ " : "") + formatDuration(row.duration_ns);
const lengthOfStall = stall => lengthOf({ ...stall, atEdge: stall.titles.headline.includes(" at least ") });

// Why a thread slept. The path says that of the last in a chain, and the tree of the stalled one.
function reasonOf(view, row) {
	if (row.lane !== "thread")
		return null;
	const isAllOfIt = part => Math.abs(part.duration_ns / overlapOf(row, view.stall) - 1) < 0.01;
	return row.tid === view.stall.tid ? view.tree.find(branch => !branch.depth && isAllOfIt(branch) && branch.text.startsWith(row.state))?.text
		: pathDuring(view.segments, row).find(isAllOfIt)?.detail?.replace(/; awaited by .*/, "");
}

function describeInterval(view, row) {
	const onPath = row.lane === "cpu" ? [] : pathDuring(view.segments, row);
	const details = new Set(onPath.map(segment => segment.detail));
	const waker = row.waker_tid > 0 && (view.lanes.get(row.waker_tid)?.label ?? `thread ${row.waker_tid}`);
	return [
		row.lane === "cpu" ? `CPU ${row.cpu}: ${row.tid > 0 ? threadName(row.comm, row.tid) : labelOf(row)}`
			: `${threadName(row.comm, row.tid)}: ${labelOf(row)}`,
		`${lengthOf(row)} from ${formatTime(view.period, row.start_ns)}` +
			(row.lane !== "cpu" && row.cpu !== null ? `, CPU ${row.cpu}` : ""),
		!onPath.length && reasonOf(view, row) || waker && `Woken by ${waker}`,
		onPath.length > 0 && "On the critical path",
		...[...details].slice(0, 4),
	];
}

// Each part has its share of the height.
function drawSlice(view, lane, slice, x, width) {
	const shareOf = part => part.duration_ns / slice.duration_ns;
	let y = lane.y;
	return withTooltip(svg("g", { class: "slice" }, slice.parts.map(part => {
		const height = LANE.bar * shareOf(part);
		y += height;
		return svg("g", { class: `interval ${lookOf(part, view.stall)}` }, svg("rect", { x, y: y - height, width, height }));
	})), () => [`${lane.label}: short turns, added up`,
		`${formatDuration(slice.duration_ns)} from ${formatTime(view.period, slice.start_ns)}`,
		...slice.parts.map(part => `${percent(shareOf(part))} ${labelOf(part)}`)], slice);
}

function drawInterval(view, lane, row) {
	const left = view.x(Math.max(row.start_ns, view.from));
	const width = Math.max(view.x(Math.min(endOf(row), view.to)) - left, 1);
	if (row.parts)
		return drawSlice(view, lane, row, left, width);
	const look = lookOf(row, view.stall);
	const inset = look === "sleeping" ? 3 : 0;
	const label = [look === "sleeping" && reasonOf(view, row), `${labelOf(row)}, ${lengthOf(row)}`, labelOf(row)]
		.find(text => text && text.length * 6.8 + 10 < width);
	return withTooltip(svg("g", { class: `interval ${look}` },
		svg("rect", { x: left, y: lane.y + inset, width, height: LANE.bar - 2 * inset }),
		row.lane === "cpu" && width > 6 && svg("line", { x1: left, x2: left, y1: lane.y, y2: lane.y + LANE.bar }),
		label && svg("text", { x: left + 6, y: lane.y + 14 }, label)), () => describeInterval(view, row), row);
}

// The shortest intervals are drawn last, so that none is hidden.
function drawLane(view, lane) {
	const label = lane.label.length > 25 ? `${lane.label.slice(0, 24)}…` : lane.label;
	const labelY = view.isNarrow ? -4 : lane.role ? 9 : 14;
	const rolePlace = view.isNarrow ? { x: view.x(view.to), y: lane.y - 4, "text-anchor": "end" } : { x: 0, y: lane.y + 22 };
	return svg("g", {},
		svg("text", { class: `lane ${lane.role ?? ""}`, x: 0, y: lane.y + labelY }, label),
		lane.role && svg("text", { class: "role", ...rolePlace }, lane.role),
		lane.rows.filter(row => endOf(row) >= view.from && row.start_ns <= view.to)
			.sort((a, b) => b.duration_ns - a.duration_ns).map(row => drawInterval(view, lane, row)));
}

// A line under each part of the path, and an arrow wherever it passes to another thread and there is room.
function drawPath(view) {
	const path = svg("g", { class: "path" }), hops = [];
	const inView = time => time >= view.from && time <= view.to;
	const heightOf = segment => (view.lanes.get(segment.tid) ?? view.lanes.get("crowd")).y + LANE.bar + 5;
	view.segments.forEach((segment, i) => {
		const y = heightOf(segment), next = view.segments[i + 1];
		const x1 = view.x(Math.max(segment.start_ns, view.from)), x2 = view.x(Math.min(endOf(segment), view.to));
		const nextY = next ? heightOf(next) : endOf(segment) === endOf(view.stall) ? heightOf(view.stall) : y;
		if (x2 >= x1)
			path.append(withTooltip(svg("line", { class: "segment", x1, x2, y1: y, y2: y }),
				() => [`Critical path: ${threadName(segment.comm, segment.tid)}, ${labelOf(segment)}`,
					`${formatDuration(segment.duration_ns)}, ` +
					`${percent(segment.duration_ns / view.stall.duration_ns)} of the stall`,
					segment.detail], segment.element));
		if (nextY !== y && inView(endOf(segment)))
			hops.push({ x1: x2, x2, y1: y, y2: nextY });
	});
	// A few that are close can still be told apart.
	const roomy = hops.filter((hop, i) => [hops[i - 2], hops[i + 2]].every(other =>
		!other || Math.abs(other.x1 - hop.x1) > 2 * LANE.betweenHops) || hops.length < 8);
	path.append(...roomy.map(hop => svg("line", { class: "hop", ...hop })));
	view.crowded.textContent = roomy.length < hops.length ?
		`Zoom in to see ${plural(hops.length - roomy.length, "more hand-over")}. ` : "";
	return path;
}

function drawStallBounds(view, bottom) {
	const { stall } = view;
	const left = view.x(Math.max(stall.start_ns, view.from)), right = view.x(Math.min(endOf(stall), view.to));
	return right >= left && svg("g", { class: "bounds" },
		svg("rect", { x: left, y: LANE.top - 6, width: right - left, height: bottom - LANE.top + 6 }),
		svg("path", { d: `M${left} ${bottom}V${LANE.top - 6}H${right}V${bottom}` }),
		svg("text", { x: (left + right) / 2, y: LANE.top - 12, "text-anchor": "middle" },
			lengthOfStall(stall)));
}

function zoomOnDrag(picture, view, zoom) {
	const band = svg("rect", { class: "selection", y: 0, height: "100%", width: 0 });
	const placeOf = event => Math.min(Math.max(event.clientX - picture.getBoundingClientRect().left,
		view.x(view.from)), view.x(view.to));
	let anchor = null;
	const cancel = () => {
		anchor = null;
		band.setAttribute("width", 0);
	};
	fill(picture, {
		pointerdown: event => {
			anchor = placeOf(event);
			picture.setPointerCapture(event.pointerId);
		},
		pointermove: event => anchor !== null && fill(band, {
			x: Math.min(anchor, placeOf(event)), width: Math.abs(placeOf(event) - anchor),
		}, []),
		pointercancel: cancel,
		pointerup: event => {
			const [left, right] = [anchor ?? placeOf(event), placeOf(event)].sort((a, b) => a - b);
			cancel();
			if (right - left > 5)
				zoom(view.timeAt(left), view.timeAt(right));
		},
	}, [band]);
}

// Each has a key, and a button for those without a keyboard.
function zoomControls(chart, view, zoom) {
	const length = () => view.to - view.from;
	const scale = factor => {
		const current = chart.querySelector(".current");
		const centre = current ? view.timeAt(centreOf(current)[0] - chart.getBoundingClientRect().left) : view.from + length() / 2;
		zoom(centre - length() * factor / 2, centre + length() * factor / 2);
	};
	const move = share => zoom(view.from + share * length(), view.to + share * length());
	const controls = [
		["+", "Zoom in (+)", ["+", "="], () => scale(0.5)],
		["−", "Zoom out (-)", ["-"], () => scale(2)],
		["◂", "Earlier (Shift and left)", ["Shift ArrowLeft"], () => move(-0.5)],
		["▸", "Later (Shift and right)", ["Shift ArrowRight"], () => move(0.5)],
		["All", "All of it (0)", ["0"], () => zoom(...view.whole)],
	];
	chart.addEventListener("keydown", ({ key, shiftKey, ctrlKey, metaKey }) => ctrlKey || metaKey ||
		controls.find(([, , keys]) => keys.includes(key) || shiftKey && keys.includes(`Shift ${key}`))?.[3]());
	return html("span", { class: "zoom" }, controls.map(([text, title, , click]) =>
		html("button", { title, "aria-label": title, tabindex: -1, click }, text)));
}

// Returns a chart of the times in VIEW.whole, which DRAW makes, and the controls that zoom it.
function zoomable(label, view, draw) {
	const [first, last] = [view.from, view.to] = view.whole;
	const chart = fitted(label, width => draw(view, width, zoom));
	function zoom(from, to) {
		const length = Math.min(Math.max(to - from, 10), last - first);
		view.from = Math.min(Math.max(from, first), last - length);
		view.to = view.from + length;
		chart.focus({ preventScroll: true });
		chart.redraw();
	}
	view.place = (left, right) => {
		view.x = time => left + (time - view.from) / (view.to - view.from) * (right - left);
		view.timeAt = x => view.from + (x - left) / (right - left) * (view.to - view.from);
	};
	return [chart, zoomControls(chart, view, zoom)];
}

// Times since ZERO, in the unit that suits LENGTH.
function offsetAxis(view, zero, length, top, bottom) {
	const [scale, unit] = unitOf(length);
	return timeAxis(view.from - zero, view.to - zero, time => view.x(time + zero), top, bottom,
		time => time ? `${time > 0 ? "+" : ""}${Number((time / scale).toFixed(9))} ${unit}` : "0");
}

// On a narrow screen each lane has its name above it.
function drawTimeline(view, width, zoom) {
	const { stall } = view, lanes = [...view.lanes.values()];
	view.isNarrow = width < NARROW;
	const [left, right, above] = view.isNarrow ? [8, width - 8, LANE.above] : [LANE.labels, width - LANE.right, 0];
	const bottom = LANE.top + lanes.length * (LANE.height + above);
	lanes.forEach((lane, i) => { lane.y = LANE.top + i * (LANE.height + above) + above + 6; });
	view.place(left, right);
	const picture = svg("svg", { class: "timeline", width, height: bottom + 24 },
		drawStallBounds(view, bottom),
		offsetAxis(view, stall.start_ns, stall.duration_ns, LANE.top, bottom),
		lanes.map(lane => drawLane(view, lane)), drawPath(view));
	zoomOnDrag(picture, view, zoom);
	return picture;
}

function timeline(period, stall, segments, intervals, tree) {
	const margin = Math.max(stall.duration_ns * 0.08, 100);
	const view = {
		period, stall, segments, tree, whole: [stall.start_ns - margin, endOf(stall) + margin],
		lanes: lanesOf(stall, segments, intervals), crowded: html("span"),
	};
	const [chart, controls] = zoomable(`Timeline of stall ${stall.rank}`, view, drawTimeline);
	const rows = [...view.lanes.values()].flatMap(lane => lane.rows);
	const looks = new Set(rows.flatMap(row => row.parts ?? row).map(row => lookOf(row, stall)));
	const key = [...Object.entries(STATES), ["other", "CPU busy with others"]].filter(([look]) => looks.has(look));
	if (rows.some(row => row.parts))
		key.push(["slice", "stacked: short turns, added up"]);
	const isCut = sum(segments, "duration_ns") < stall.duration_ns;
	return [chart, isCut && html("p", { class: "warning" }, "Not all of this path fitted in the page."), html("div", { class: "titled" },
		legend(["critical", "critical path"], ...key),
		html("span", { class: "note" }, view.crowded, "Drag to zoom. ", controls))];
}
