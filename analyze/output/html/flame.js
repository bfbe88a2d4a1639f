// Flame graphs: thread names on top, then why they waited, then their stacks.

const FLAME = { row: 22, narrowest: 2, named: 24 };
const WAIT_KINDS = {
	stalled: "asleep in a stall",
	like: "asleep at a stall's stack",
	runnable: STATES.runnable,
	blocked: STATES.blocked,
	lock: "on a lock or condition",
	idle: "asleep, probably by choice",
};

function flameTree(title, rows) {
	const newFrame = (name, look, parent) => ({ name, look, parent, total: 0, count: 0, children: new Map() });
	const root = newFrame(title, "thread", null);
	for (const row of rows) {
		const why = row.reason ?? WAIT_KINDS[row.kind];
		const path = [[row.comm ?? "(unnamed)", "thread"], [why, row.kind],
			...(row.stack?.split(";") ?? []).map(name => [name, `${row.kind} code`])];
		let frame = root;
		for (const [name, look] of path) {
			const key = `${look} ${name}`;
			if (!frame.children.has(key))
				frame.children.set(key, newFrame(name, look, frame));
			frame = frame.children.get(key);
		}
		for (; frame; frame = frame.parent) {
			frame.total += row.total_ns;
			frame.count += row.count ?? 0;
		}
	}
	return root;
}

// FOCUS and its ancestors take the whole width.
function drawFlame(root, focus, fullWidth, zoom) {
	const graph = html("div", { class: "flame", style: `width:${fullWidth}px` });
	const ancestors = [], boxes = [];
	const put = ({ frame, depth, left, width }) => {
		graph.append(withTooltip(html("div", {
			class: frame.look, role: "button", click: () => zoom(frame),
			style: `left:${left}px;width:${width - 1}px;top:${depth * FLAME.row}px`,
		}, width > FLAME.named && html("span", {}, frame.name, depth < 3 && width > 8 * frame.name.length + 80 && ` · ${formatDuration(frame.total)}`)),
		() => [frame.name, formatDuration(frame.total) + (frame.count ? ` in ${plural(frame.count, "wait")}` : ""),
			`${percent(frame.total / root.total)} of all that is shown`, frame.count > 0 && WAIT_KINDS[frame.look.split(" ")[0]]], frame));
	};
	const descend = (frame, depth, left) => {
		const width = fullWidth * frame.total / focus.total;
		if (!(width >= FLAME.narrowest))
			return;
		boxes.push({ frame, depth, left, width });
		for (const child of [...frame.children.values()].sort((a, b) => b.total - a.total)) {
			descend(child, depth + 1, left);
			left += fullWidth * child.total / focus.total;
		}
	};
	for (let frame = focus.parent; frame; frame = frame.parent)
		ancestors.unshift(frame);
	ancestors.forEach((frame, depth) => boxes.push({ frame, depth, left: 0, width: fullWidth }));
	descend(focus, ancestors.length, 0);
	// Slivers too thin for a name can hang down for screens. A zoom brings them out.
	const deepest = most(boxes.filter(box => box.width > FLAME.named), "depth") + 1;
	const drawn = boxes.filter(box => box.depth <= deepest);
	drawn.forEach(put);
	graph.style.height = `${(most(drawn, "depth") + 1) * FLAME.row}px`;
	return graph;
}

// Whose the lesser stalls of a group were is not known, so a wait must be most of one, at the worst's stack.
function waitsOf(stall, waits) {
	const own = waits.filter(wait => wait.tid === stall.tid && overlapOf(wait, stall) > wait.duration_ns / 2);
	const lesser = stall.rowsOf("occurrences").filter(one => overlapOf(one, stall) <= 0);
	return new Set([...own, ...waits.filter(wait => own.some(one => one.stack_row === wait.stack_row) &&
		lesser.some(one => overlapOf(wait, one) > 0.9 * Math.max(wait.duration_ns, one.duration_ns)))]);
}

// A wait that looks idle, as PostgreSQL's for a lock does, goes under the cause of the stall that it was in.
function withStalledWaits(period, stalls, isIdle) {
	const rows = period.rows("off_cpu").map(row => ({ ...row }));
	const waits = period.rows("long_waits").filter(wait => isIdle(rows[wait.stack_row]?.kind));
	const found = new Map(stalls.map(stall => [stall, waitsOf(stall, waits)]));
	const stalled = waits.flatMap(wait => {
		const row = rows[wait.stack_row], stall = stalls.find(one => found.get(one).has(wait));
		if (!stall)
			return [];
		row.total_ns -= wait.duration_ns;
		row.count--;
		// Only the longest can be checked. The rest are shown too, if the group is long enough to hold them.
		if (row.total_ns < stall.total_ns - stall.duration_ns)
			Object.assign(row, { kind: "like", reason: null });
		return { ...row, kind: "stalled", reason: stall.titles.cause_title, total_ns: wait.duration_ns, count: 1 };
	});
	return [...stalled, ...rows.filter(row => row.count > 0)];
}

function flameSection(period, stalls) {
	// Idle threads sleep for most of any trace, often on a condition, and would hide everything else.
	const isIdle = kind => kind === "idle" || kind === "lock" && !stalls.some(stall => stall.titles.heatmap === "lock");
	const all = withStalledWaits(period, stalls, isIdle);
	const hasTarget = all.some(row => row.is_target), stalled = new Set(stalls.map(stall => stall.comm));
	const own = all.filter(row => hasTarget ? row.is_target : stalled.has(row.comm));
	const kinds = Object.keys(WAIT_KINDS).filter(kind => all.some(row => row.kind === kind));
	const chosen = new Set([...kinds.filter(kind => !isIdle(kind) || kinds.every(isIdle)), own.length > 0 && "own"]);
	const totals = new Map(kinds.map(kind => [kind, html("span")]));
	let root, focus;
	const rebuild = () => {
		const rows = chosen.has("own") ? own : all;
		root = focus = flameTree("all threads", rows.filter(row => chosen.has(row.kind)));
		for (const [kind, total] of totals)
			total.textContent = `${WAIT_KINDS[kind]}, ${formatDuration(sum(rows.filter(row => row.kind === kind), "total_ns"))}`;
	};
	const chart = fitted("Flame graph", width => drawFlame(root, focus, width, frame => {
		focus = frame;
		chart.redraw();
	}));
	const choice = (name, ...label) => html("label", {}, html("input", {
		type: "checkbox", checked: chosen.has(name) && "",
		change: ({ target }) => {
			chosen[target.checked ? "add" : "delete"](name);
			rebuild();
			chart.redraw();
		},
	}), label);
	rebuild();
	return all.length > 0 && section("Where threads waited",
		"Time off the CPU, as a flame graph. Wider is longer; from the top: thread name, reason, the program's and the " +
		"kernel's stack. Click a box to zoom in, and the top one to zoom out.",
		html("div", { class: "controls" },
			own.length > 0 && choice("own", hasTarget ? "only the traced program" : "only threads that stalled"),
			kinds.map(kind => choice(kind, html("i", { class: `swatch ${kind}` }), totals.get(kind)))), chart);
}
